#include "slang/cuda_lowering.hpp"

#include "shaders/embedded.hpp"
#include "slang/cuda_declarations.hpp"
#include "slang/cuda_textures.hpp"
#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace ingot {
namespace {

constexpr std::string_view direct_kernel = "INGOT_DIRECT_KERNEL";
constexpr std::string_view globals_variable = "SLANG_globalParams";

/// Slang's source, sorted by what must become part of IngotProgram.
struct Parts {
    std::string outside;
    std::string members;
    const CudaDeclaration* kernel = nullptr;
    std::string_view globals_type;
    std::string_view globals_macro;
};

Parts sort_declarations(const std::vector<CudaDeclaration>& declarations) {
    Parts parts;
    std::set<std::string_view> needs_program{"blockIdx", "gridDim", "__syncthreads"};
    for (const CudaDeclaration& declaration : declarations) {
        const std::vector<std::string_view>& tokens = declaration.tokens;
        const auto globals = std::ranges::find(tokens, globals_variable);
        if (globals != tokens.end() && tokens.front() == "extern") {
            parts.globals_type = *(globals - 1);
        } else if (globals != tokens.end() && tokens.front() == "#") {
            parts.globals_macro = tokens[2];
            needs_program.insert(parts.globals_macro);
            parts.outside += declaration.text;
        } else if (declaration.is_function() && std::ranges::find(tokens, "__global__") != tokens.end()) {
            parts.kernel = &declaration;
            const std::string_view from_name = declaration.text.substr(
                static_cast<std::size_t>(declaration.name.data() + declaration.name.size() - declaration.text.data()));
            parts.members += fmt::format("{}__device__ __forceinline__ void ingot_body{}",
                                         std::string_view(declaration.text.begin(), tokens.front().begin()), from_name);
        } else if (declaration.is_function() &&
                   std::ranges::any_of(tokens, [&](std::string_view token) { return needs_program.contains(token); })) {
            needs_program.insert(declaration.name);
            parts.members += declaration.text;
        } else {
            parts.outside += declaration.text;
        }
    }
    if (parts.kernel == nullptr) {
        fail(ErrorCode::compile_failed, "Slang's CUDA source has no kernel");
    }
    return parts;
}

/// Slang's reflection cannot say which globals CUDA code uses, but the code names each one that it does.
std::vector<bool> used_globals(const std::vector<CudaDeclaration>& declarations, const Parts& parts,
                               std::uint32_t count) {
    std::vector<std::string_view> fields;
    std::set<std::string_view> named;
    bool escapes = false;
    for (const CudaDeclaration& declaration : declarations) {
        const std::vector<std::string_view>& tokens = declaration.tokens;
        const bool is_struct = tokens.size() > 2 && tokens[0] == "struct" && tokens[1] == parts.globals_type;
        for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
            if (is_struct && tokens[i] == ";") {
                fields.push_back(tokens[i - 1]);
            } else if (declaration.is_function() && tokens[i] == parts.globals_macro) {
                escapes = escapes || tokens[i + 1] != "-";
                named.insert(tokens[std::min(i + 3, tokens.size() - 1)]);
            }
        }
    }
    const bool can_tell = !escapes && fields.size() == count;
    std::vector<bool> used(count, !parts.globals_type.empty());
    for (std::size_t i = 0; can_tell && i < count; ++i) {
        used[i] = named.contains(fields[i]);
    }
    return used;
}

ArgumentLayout lay_out(const Interface& interface, std::uint32_t globals_offset, std::uint32_t size) {
    // The entry point's parameters and the globals share block 0; each later group is a block of its own.
    const auto place = [&](std::uint32_t group, std::uint32_t offset) -> ArgumentLayout::Place {
        return {std::max(group, 1U) - 1, offset + (group == Group::globals ? globals_offset : 0)};
    };
    ArgumentLayout layout;
    layout.blocks.push_back({size, {}});
    for (std::size_t i = Group::globals + 1; i < interface.groups.size(); ++i) {
        const Group& group = interface.groups[i];
        const ArgumentLayout::Place address = place(group.parent, group.offset);
        if (address.block == 0 && address.offset >= size) {
            layout.blocks.push_back({0, {}});  // It is among globals that the code has dropped.
        } else {
            layout.blocks.push_back({layout.blocks[address.block].size == 0 ? 0 : group.size, address});
        }
    }
    const Reflection& reflection = interface.reflection;
    for (std::uint32_t i = 0; i < reflection.parameters.size(); ++i) {
        const Parameter& parameter = reflection.parameters[i];
        const ArgumentLayout::Place at = place(interface.placements[i].group, interface.placements[i].offset);
        if (!parameter.used) {
            continue;
        }
        switch (parameter.kind) {
            case ParameterKind::value: interface.place_value(parameter, at, layout); break;
            case ParameterKind::buffer:
                layout.buffers.push_back({i, at, reflection.types[parameter.type].stride.cuda});
                break;
            case ParameterKind::byte_buffer: layout.buffers.push_back({i, at, 1}); break;
            case ParameterKind::broadcast: layout.buffers.push_back({i, at, 0}); break;
            case ParameterKind::texture:
            case ParameterKind::sampler: layout.images.push_back({i, at}); break;
        }
    }
    for (const auto& [number, placement] : interface.hidden) {
        layout.buffers.push_back({number, place(Group::globals, placement.offset), 0});
    }
    return layout;
}

bool mentions(std::string_view source, std::string_view word) { return source.find(word) != std::string_view::npos; }

/// An atomic on a byte buffer that is a function's parameter makes Slang retype every byte buffer as a structured one
/// of the atomic's type. Their other uses stay as they were, and their count is still in bytes; these members serve
/// them.
constexpr std::string_view byte_buffer_members = R"(
    using StructuredBuffer<T>::Load;
    using StructuredBuffer<T>::GetDimensions;
    template <class Bytes> __device__ Bytes ingot_as() const { return {(uint32_t*)this->data, this->count}; }
    template <class U, class Bytes = RWByteAddressBuffer>
    __device__ U Load(size_t offset) const { return ingot_as<Bytes>().template Load<U>(offset); }
    template <class U, class Bytes = RWByteAddressBuffer>
    __device__ void Store(size_t offset, const U& value) const { ingot_as<Bytes>().Store(offset, value); }
    template <class U, class Bytes = RWByteAddressBuffer>
    __device__ U* _getPtrAt(size_t offset) const { return ingot_as<Bytes>().template _getPtrAt<U>(offset); }
    template <class U, class Bytes = RWByteAddressBuffer>
    __device__ auto asStructuredBuffer() const { return ingot_as<Bytes>().template asStructuredBuffer<U>(); }
    __device__ void GetDimensions(uint32_t* bytes) const { *bytes = uint32_t(this->count); }
)";

std::string with_byte_buffer_members(std::string prelude) {
    constexpr std::string_view opening = "struct RWStructuredBuffer : StructuredBuffer<T>";
    if (const std::size_t at = prelude.find(opening); at != std::string::npos) {
        prelude.insert(prelude.find('{', at) + 1, byte_buffer_members);
    }
    return "struct RWByteAddressBuffer;\n" + prelude;
}

/// After that retyping, an atomic of a second type would compile, and work on the wrong bytes or in the wrong type.
void check_byte_atomics(const std::vector<CudaDeclaration>& declarations) {
    constexpr std::array<std::string_view, 5> scalars{"uint", "float", "longlong", "ulonglong", "__half"};
    std::map<std::string_view, std::string_view> elements;
    for (const CudaDeclaration& declaration : declarations) {
        const std::vector<std::string_view>& tokens = declaration.tokens;
        std::string_view atomic_type;
        for (std::size_t i = 3; i + 1 < tokens.size(); ++i) {
            if (tokens[i - 3] == "RWStructuredBuffer" && std::ranges::find(scalars, tokens[i - 1]) != scalars.end()) {
                elements[tokens[i + 1]] = tokens[i - 1];
            } else if (tokens[i - 1] == "=" && tokens[i].starts_with("atomic") && tokens[i + 1] == "(") {
                atomic_type = tokens[i - 3];
            } else if (tokens[i] == "[" || tokens[i] == "," || tokens[i] == ";") {
                const auto element = elements.find(tokens[i - 2]);
                if (tokens[i] == "[" && !atomic_type.empty() && element != elements.end() &&
                    element->second != atomic_type) {
                    fail(ErrorCode::unsupported,
                         "on CUDA, Slang miscompiles atomics of two types ({} and {}) on byte-addressed buffers that "
                         "are parameters; use structured buffers",
                         element->second, atomic_type);
                }
                atomic_type = {};
            }
        }
    }
}

/// Slang writes a file's name into a #line as it is, and NVRTC refuses one with quotes or that is not UTF-8. Only
/// NVRTC's own messages show these names.
std::string with_plain_names(std::string code) {
    for (std::size_t line = code.find("#line "); line != std::string::npos; line = code.find("\n#line ", line + 1)) {
        const std::string_view text = std::string_view(code).substr(line, code.find('\n', line + 1) - line);
        for (std::size_t first = text.find('"'), at = text.rfind('"'); first != at && --at != first;) {
            if (text[at] == '"' || text[at] < ' ' || text[at] > '~') {
                code[line + at] = '_';
            }
        }
    }
    return code;
}

bool is_writable_byte_buffer(const Parameter& parameter) {
    return parameter.kind == ParameterKind::byte_buffer && parameter.access != Access::read;
}

}  // namespace

void lower_cuda(std::string_view slang_code, Interface& interface, CompiledShader& result) {
    const std::string code =
        with_plain_names(uses_cuda_textures(slang_code) ? lower_cuda_textures(slang_code) : std::string(slang_code));
    const std::vector<CudaDeclaration> declarations = split_cuda_declarations(code);
    const Parts parts = sort_declarations(declarations);
    interface.mark_used(used_globals(declarations, parts, interface.global_count));
    if (std::ranges::any_of(interface.reflection.parameters, is_writable_byte_buffer)) {
        check_byte_atomics(declarations);
    }

    const Group& entry = interface.groups[Group::entry];
    const Group& globals = interface.groups[Group::globals];
    const bool has_globals = !parts.globals_type.empty();
    const std::uint32_t globals_offset = align_up(entry.size, globals.alignment);
    const std::uint32_t end = has_globals ? globals_offset + align_up(globals.size, globals.alignment) : entry.size;
    const std::uint32_t own_size = align_up(std::max(end, 1U), 16);
    const std::uint32_t size = own_size + (result.target.checked ? 16 : 0);
    result.arguments = lay_out(interface, globals_offset, own_size);

    std::string fields;
    std::string call;
    for (const CudaParameter& parameter : parts.kernel->parameters()) {
        fields += fmt::format("    {};\n", parameter.declaration);
        call += fmt::format("{}ingot_arguments.{}", call.empty() ? "" : ", ", parameter.name);
    }
    std::string globals_member;
    if (has_globals) {
        fields += fmt::format("    {} ingot_globals;\n", parts.globals_type);
        globals_member = fmt::format("    {0}& {1} = const_cast<{0}&>(ingot_arguments.ingot_globals);\n",
                                     parts.globals_type, globals_variable);
    }
    std::string start;
    if (result.target.checked) {
        fields += fmt::format("{}    alignas(16) const unsigned long long* ingot_context;\n",
                              end == 0 ? "    char ingot_nothing;\n" : "");
        start = "ingot_checked() = {ingot_arguments.ingot_context, blockIdx}; ";
        result.arguments.blocks[0].size = size;
        result.arguments.buffers.push_back({ArgumentLayout::context, {0, own_size}, 0});
    }
    const auto [x, y, z] = interface.reflection.group_size;
    result.symbol = "ingot_" + interface.reflection.entry;
    result.cuda_source = fmt::format(
        R"(#include "{prelude}"
{outside}
struct alignas(16) IngotArguments {{
{fields}}};
static_assert(sizeof(IngotArguments) == {size}, "Slang's reflection disagrees with the CUDA compiler");

#define __syncthreads() ingot_barrier(ingot_looping)
#define __ballot_sync(mask, vote) ingot_ballot<IngotProgram>(ingot_looping, mask, vote)
struct IngotProgram {{
    static constexpr unsigned threads = {threads};
    static constexpr bool votes = {votes};
    static constexpr bool cooperates = {cooperates};
    const IngotArguments& ingot_arguments;
    const uint3 blockIdx;
    const uint3 gridDim;
    const bool ingot_looping;
    const uint3 blockDim = {{{x}, {y}, {z}}};
{globals_member}
    __device__ IngotProgram(const IngotArguments& arguments, uint3 group, uint3 groups, bool looping)
        : ingot_arguments(arguments), blockIdx(group), gridDim(groups), ingot_looping(looping) {{}}
    __device__ __forceinline__ void run() {{ {start}ingot_body({call}); }}
{members}
}};
{kernel}({symbol}, {threads})
)",
        fmt::arg("prelude", cuda_prelude_name), fmt::arg("outside", parts.outside), fmt::arg("fields", fields),
        fmt::arg("size", size), fmt::arg("votes", mentions(parts.kernel->text, "__ballot_sync")),
        fmt::arg("cooperates", mentions(slang_code, "__syncthreads") || mentions(slang_code, "__shared__")),
        fmt::arg("x", x), fmt::arg("y", y), fmt::arg("z", z), fmt::arg("globals_member", globals_member),
        fmt::arg("call", call), fmt::arg("start", start), fmt::arg("members", parts.members),
        fmt::arg("kernel", direct_kernel), fmt::arg("symbol", result.symbol),
        fmt::arg("threads", std::uint64_t{x} * y * z));
}

std::string cuda_source_for(std::string source, driver::LaunchMode mode) {
    const char* kernel = mode == driver::LaunchMode::indirect ? "INGOT_INDIRECT_KERNEL" : "INGOT_BATCH_KERNEL";
    return source.replace(source.rfind(direct_kernel), direct_kernel.size(), kernel);
}

std::string cuda_prelude_for(std::string_view source) {
    // These headers are slow to compile, and need the toolkit's include folder.
    std::string prelude;
    const bool half = mentions(source, "__half");
    const bool bfloat = mentions(source, "__nv_bfloat");
    const bool fp8 = mentions(source, "__nv_fp8");
    prelude += half || bfloat || fp8 ? "#define SLANG_CUDA_ENABLE_HALF 1\n" : "";
    prelude += bfloat || fp8 ? "#define SLANG_CUDA_ENABLE_BF16 1\n" : "";
    prelude += fp8 ? "#define SLANG_CUDA_ENABLE_FP8 1\n" : "";
    // Slang expands this in each buffer subscript, which is the place to say that buffers are in global memory.
    prelude += mentions(source, "ingot_checked()")
                   ? embedded_shader("cuda_checks.cuh").value_or("")
                   : "#define SLANG_BOUND_CHECK(index, count) __builtin_assume(__isGlobal(this->data));\n";
    prelude += with_byte_buffer_members(slang_compiler().cuda_prelude);
    prelude += "\n";
    prelude += embedded_shader("cuda_prelude.cuh").value_or("");
    if (uses_cuda_textures(source)) {
        prelude += embedded_shader("cuda_textures.cuh").value_or("");
    }
    return prelude;
}

}  // namespace ingot
