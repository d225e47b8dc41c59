#include "cli/failure.hpp"
#include "cli/files.hpp"
#include "cli/subcommands.hpp"
#include "support/pending_file.hpp"

namespace ingot::cli {
namespace {

/// A path as a Makefile writes it.
std::string make_word(const std::filesystem::path& path) {
    std::string word;
    for (const char each : std::filesystem::absolute(path).string()) {
        word += each == '$' ? "$" : each == ' ' || each == '#' ? "\\" : "";
        word += each;
    }
    return word;
}

}  // namespace

void execute(const PackArguments& arguments) {
    os::PendingFile::check_writable(arguments.output);
    if (!arguments.depfile.empty() &&
        std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.depfile)) ==
            std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.output))) {
        fail<UsageError>("the pack and its depfile would overwrite each other");
    }
    std::vector<ShaderDesc> shaders;
    shaders.reserve(arguments.shaders.size());
    for (const std::filesystem::path& path : arguments.shaders) {
        shaders.push_back(unwrap(read_shader(path, arguments.shader_options)));
    }
    const Pack pack = unwrap(make_pack(shaders, arguments.options));
    std::string rule = make_word(arguments.output) + ':';
    for (const std::filesystem::path& file : pack.files) {
        for (const std::filesystem::path& written : {arguments.output, arguments.depfile}) {
            if (std::error_code ignored; std::filesystem::equivalent(written, file, ignored)) {
                fail<UsageError>("writing {} would overwrite a shader", written.string());
            }
        }
        rule += " \\\n    " + make_word(file);
    }
    rule += '\n';
    if (!arguments.depfile.empty()) {
        save_file(arguments.depfile, std::as_bytes(std::span(rule)));
    }
    unwrap(save_pack(pack, arguments.output));
}

}  // namespace ingot::cli
