// The compiler process. The library starts it, and sends it jobs.
#include "shaders/embedded.hpp"
#include "slang/helper/steps.hpp"
#include "slang/stored.hpp"
#include "support/failure.hpp"
#include "support/process.hpp"

namespace ingot {
namespace {

CompiledShader do_job(const std::string& request, Dependencies& dependencies) {
    CompileJob job;
    if (!guarded([&] { job = stored::read_job(request); }) || job.revision != compiler_revision()) {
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
    return stored::bytes_of(outcome);
}

}  // namespace
}  // namespace ingot

int main() { ingot::os::serve_parent(ingot::answer); }
