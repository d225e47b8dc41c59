#include "slang/cuda_textures.hpp"

#include "support/failure.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace ingot {
namespace {

/// `name<type>(arguments)` in Slang's source.
struct Call {
    std::string_view name;
    std::string_view type;
    std::vector<std::string_view> arguments;
    std::size_t end = 0;
};

bool is_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_'; }

Call parse_call(std::string_view code, std::size_t start, std::size_t angle) {
    const std::size_t open = code.find('(', angle);
    Call call{code.substr(start, angle - start), code.substr(angle + 1, code.rfind('>', open) - angle - 1)};
    std::size_t argument = open + 1;
    int depth = 0;
    for (call.end = open; call.end < code.size() && (depth != 0 || call.end == open); ++call.end) {
        const char c = code[call.end];
        depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
        if ((c == ',' && depth == 1) || depth == 0) {
            call.arguments.push_back(code.substr(argument, call.end - argument));
            argument = call.end + 1;
        }
    }
    return call;
}

/// Slang gives a surface x in bytes, by a size that it guesses; this takes the factor off again.
std::string_view texel_column(std::string_view x) { return x.substr(0, x.rfind('*')); }

std::string replacement(const Call& call) {
    const std::string_view name = call.name;
    const std::vector<std::string_view>& in = call.arguments;
    const std::size_t axes = name.find("3D") != std::string_view::npos ? 3 : 2;
    const auto is = [&](std::string_view family, std::string_view action, std::size_t count) {
        const std::string plain = fmt::format("{}{}D{}", family, axes, action);
        return (name == plain || name == plain + "_convert") && in.size() == count;
    };
    const auto z = [&](std::size_t at) { return axes == 3 ? in[at] : "0"; };
    if (is("tex", "fetch_int", axes + 2)) {
        return fmt::format("ingot_load_texel<{}, {}>({}, {}, {}, {}, {})", call.type, axes, in[0], in[1], in[2], z(3),
                           in.back());
    }
    if (is("surf", "read", axes + 2)) {
        return fmt::format("ingot_load_image<{}, {}>({}, {}, {}, {})", call.type, axes, in[0], texel_column(in[1]),
                           in[2], z(3));
    }
    if (is("surf", "write", axes + 3)) {
        return fmt::format("ingot_store_image<{}, {}>({}, {}, {}, {}, {})", call.type, axes, in[0], in[1],
                           texel_column(in[2]), in[3], z(4));
    }
    const char* method = name.find("ather") != std::string_view::npos  ? "Gather"
                         : name.find("Grad") != std::string_view::npos ? "SampleGrad"
                                                                       : "Sample, or a call with an offset,";
    fail(ErrorCode::unsupported, "on CUDA, {} ({}) is not available; use SampleLevel or Load", method, name);
}

}  // namespace

std::string lower_cuda_textures(std::string_view slang_code) {
    if (slang_code.find("ingot_sample<uint") != std::string_view::npos) {
        fail(ErrorCode::unsupported, "an integer texture cannot be sampled; use Load");
    }
    constexpr std::array<std::string_view, 4> families{"tex2D", "tex3D", "surf2D", "surf3D"};
    std::string lowered;
    for (std::size_t at = 0; at < slang_code.size();) {
        std::size_t end = at;
        while (end < slang_code.size() && is_name(slang_code[end])) {
            ++end;
        }
        const std::string_view word = slang_code.substr(at, std::max<std::size_t>(end - at, 1));
        if (slang_code.substr(end).starts_with('<') &&
            std::ranges::any_of(families, [&](std::string_view family) { return word.starts_with(family); })) {
            const Call call = parse_call(slang_code, at, end);
            lowered += lower_cuda_textures(replacement(call));
            at = call.end;
        } else {
            lowered += word;
            at += word.size();
        }
    }
    return lowered;
}

bool uses_cuda_textures(std::string_view source) {
    return source.find("CUtexObject") != std::string_view::npos ||
           source.find("CUsurfObject") != std::string_view::npos;
}

}  // namespace ingot
