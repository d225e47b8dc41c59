#include "slang/front/diagnostics.hpp"

#include <fmt/core.h>

namespace ingot {
namespace {

/// The last function that Slang's notes trace a missing feature to, which is the one that the target lacks.
std::string_view missing_call(std::string_view said) {
    constexpr std::string_view note = "note: see using of '";
    const std::size_t at = said.rfind(note);
    const std::string_view rest = at == std::string_view::npos ? "" : said.substr(at + note.size());
    return rest.substr(0, rest.find('\''));
}

/// Empty if Slang's own words will do.
std::string advice(std::string_view said) {
    const auto has = [&](std::string_view code) {
        return said.find(fmt::format("error[{}]", code)) != std::string_view::npos;
    };
    if (has("E31210")) {
        return "a compute shader has no derivatives, which ddx, ddy, fwidth and Sample need; to sample, use "
               "SampleLevel";
    }
    if (has("E45001")) {
        return "a link-time constant or function has no definition; give a constant a default, or a value with "
               "--constant or ShaderOptions::constants";
    }
    if (has("E99997") || has("E99999")) {
        return "Slang has a fault of its own with this shader, which another way to write the code avoids";
    }
    if (!has("E36107")) {
        return "";
    }
    const std::string_view call = missing_call(said);
    if (call.starts_with("Sample") || call.starts_with("CalculateLevelOfDetail")) {
        return fmt::format("{} is not available; use SampleLevel or Load", call);
    }
    return fmt::format("a compute shader cannot use {}, because Slang has no SPIR-V for it",
                       call.empty() || call == "statement" ? "this feature" : call);
}

}  // namespace

std::string tidy_diagnostics(std::string_view said) {
    // After the real errors Slang says, three times over, that it is giving up.
    said = said.substr(0, said.find("\nerror[E39999]: import failed"));
    return std::string(said.substr(0, said.find_last_not_of(std::string_view("\n \0", 3)) + 1));
}

Error compile_error(std::string said) {
    // A header's warnings would bury the error.
    if (const std::size_t first = said.find("\nerror["); first != std::string::npos && said.starts_with("warning[")) {
        said.erase(0, first + 1);
    }
    if (const std::string instead = advice(said); !instead.empty()) {
        return {ErrorCode::unsupported, fmt::format("{}\n{}", instead, said)};
    }
    return {ErrorCode::compile_failed, said.empty() ? "Slang failed and gave no reason" : said};
}

}  // namespace ingot
