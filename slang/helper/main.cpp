// The compiler process. The library starts it, and sends it jobs.
#include "shaders/embedded.hpp"
#include "slang/archive.hpp"
#include "slang/helper/steps.hpp"
#include "support/process.hpp"

namespace ingot {
namespace {

CompiledShader do_job(const std::string& request, Dependencies& dependencies) {
    CompileJob job;
    if (!guarded([&] { Archive<Reader>{request}(job); }) || job.revision != compiler_revision()) {
        fail(ErrorCode::unavailable, "the program ingot-compiler is from another build of Ingot than the library");
    }
    std::error_code ignored;
    std::filesystem::current_path(job.folder, ignored);
    return run_steps(job, dependencies);
}

std::string answer(const std::string& request) {
    Dependencies dependencies;
    Result<CompiledShader> shader = guarded([&] { return do_job(request, dependencies); });
    // An idle process must not keep the user's folder in use.
    std::error_code ignored;
    std::filesystem::current_path("/", ignored);
    CompileOutcome outcome{.failed = !shader, .dependencies = {dependencies.begin(), dependencies.end()}};
    if (shader) {
        outcome.shader = std::move(shader).value();
    } else {
        outcome.error = shader.error();
    }
    Archive<Writer> reply;
    reply(outcome);
    return std::move(reply.bytes);
}

}  // namespace
}  // namespace ingot

int main() { ingot::os::serve_parent(ingot::answer); }
