#include "algorithms/kernel_source.hpp"

#include "shaders/embedded.hpp"
#include "support/failure.hpp"

#include <ingot/pack.hpp>

#include <algorithm>

namespace ingot::algorithms {
namespace {

bool is_identifier(std::string_view text) {
    const auto is_digit = [](char each) { return each >= '0' && each <= '9'; };
    const auto fits = [&](char each) {
        return is_digit(each) || each == '_' || (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z');
    };
    return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, fits);
}

}  // namespace

void check_name(std::string_view what, std::string_view name) {
    for (std::string_view rest = name;;) {
        const std::size_t end = std::min(rest.find("::"), rest.find('.'));
        if (!is_identifier(rest.substr(0, end))) {
            fail(ErrorCode::invalid_argument,
                 "{} must be a name, not \"{}\"; declare a function or a typealias in the shader, and give its name",
                 what, name);
        }
        if (end == std::string_view::npos) {
            return;
        }
        rest.remove_prefix(end + (rest[end] == '.' ? 1 : 2));
    }
}

KernelSource KernelSource::with_files(std::string_view entry, std::initializer_list<std::string_view> files) const {
    KernelSource other = *this;
    other.entry_ = entry;
    other.files_ = files;
    return other;
}

KernelSource& KernelSource::define(std::string_view name, std::string_view text) {
    declarations_ += fmt::format("#define INGOT_{} {}\n", name, text);
    return *this;
}

KernelSource& KernelSource::alias(std::string_view name, const Element& type) {
    declarations_ += fmt::format("typealias ingot_{} = {};\n", name, type.name);
    return type.is_users ? needs_users_source() : *this;
}

KernelSource& KernelSource::function(std::string_view name, const Element& result, std::string_view users_function) {
    declarations_ += fmt::format("{} ingot_{}(ingot_Element ingot_element) {{ return {}(ingot_element); }}\n",
                                 result.name, name, users_function);
    return users_function.empty() ? *this : needs_users_source();
}

KernelSource& KernelSource::needs_users_source() {
    has_users_source_ = true;
    return *this;
}

std::string KernelSource::identity(const ShaderDesc* users) const {
    std::string text = entry_ + '\0' + declarations_;
    if (has_users_source_ && users != nullptr) {
        const auto add = [&](std::string_view part) { text += fmt::format("{}:{}", part.size(), part); };
        add(users->source);
        add(users->path.native());
        add(users->folder.native());
        for (const std::filesystem::path& path : users->options.search_paths) {
            add("I" + path.native());
        }
        for (const Define& define : users->options.defines) {
            add("D" + define.name + '=' + define.value);
        }
        for (const Constant& constant : users->options.constants) {
            add(std::visit([&](auto value) { return fmt::format("C{}={}", constant.name, value); }, constant.value));
        }
        add(fmt::format("{} {} {}", fmt::underlying(users->options.optimization),
                        fmt::underlying(users->options.layout), fmt::underlying(users->options.matrix_layout)));
    }
    return text;
}

// The user's source comes last, so that none of its macros reach the kernel.
ShaderDesc KernelSource::shader(const ShaderDesc* users) const {
    const ShaderDesc none{.path = "algorithms.slang"};
    const ShaderDesc& own = has_users_source_ && users != nullptr ? *users : none;
    if (is_pack(own)) {
        fail(ErrorCode::invalid_argument,
             "{} is a pack, but an algorithm needs source; a PackRecorder packs its kernels", own.path.string());
    }
    ShaderDesc desc{.path = own.path, .options = own.options, .folder = own.folder};
    std::string defines;
    for (const Define& define : own.options.defines) {
        check_name("a define", define.name);
        desc.source += fmt::format("#undef {}\n", define.name);
        defines += fmt::format("#define {} {}\n", define.name, define.value);
    }
    desc.source += "#line 1 \"algorithms/declarations\"\n" + declarations_;
    for (const std::string_view file : files_) {
        const std::string path = fmt::format("algorithms/{}.slang", file);
        desc.source += fmt::format("#line 1 \"{}\"\n{}", path, embedded_shader(path).value());
    }
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    const std::size_t start = own.source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    desc.source += fmt::format("{}#line default\n#line 1\n{}", defines, std::string_view(own.source).substr(start));
    return desc;
}

}  // namespace ingot::algorithms
