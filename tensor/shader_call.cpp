// The host's side of shaders/tensor/elements.slang and operands.slang.
#include "tensor/shader_call.hpp"

#include "shaders/embedded.hpp"
#include "support/failure.hpp"
#include "tensor/element.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ingot::tensor {
namespace {

using Source = ShaderArgument::Source;

constexpr ByRole<std::string_view> operand_names{"result",      "a",         "b",    "c",
                                                 "norm_weight", "norm_bias", "bias", "residual"};

struct ShaderType {
    const char* stored;
    const char* format;
    const char* widen;
    const char* number;
    /// Of an integer.
    const char* lowest = nullptr;
    const char* highest = nullptr;
};

ShaderType shader_type(DType type) {
    const auto plain = [](const char* name, const char* lowest = nullptr, const char* highest = nullptr) {
        return ShaderType{name, "PLAIN", "widen_plain", name, lowest, highest};
    };
    switch (type) {
        case DType::f32: return plain("float");
        case DType::f64: return plain("double");
        case DType::f16: return {"uint16_t", "HALF", "widen_half", "float"};
        case DType::bf16: return {"uint16_t", "BFLOAT", "widen_bfloat", "float"};
        case DType::i32: return plain("int", "(-0x7fffffff - 1)", "0x7fffffff");
        case DType::i64: return plain("int64_t", "(-0x7fffffffffffffffll - 1)", "0x7fffffffffffffffll");
        case DType::u32: return plain("uint", "0u", "0xffffffffu");
        case DType::u8: return {"uint8_t", "PLAIN", "widen_plain", "uint", "0u", "255u"};
        default: return {"uint8_t", "BOOLEAN", "widen_boolean", "uint"};
    }
}

/// For elements that are only moved.
ShaderType raw_type(DType type) {
    switch (size_of(type)) {
        case 1: return shader_type(DType::u8);
        case 2: return {"uint16_t", "PLAIN", "widen_plain", "uint"};
        case 4: return shader_type(DType::u32);
        default: return shader_type(DType::i64);
    }
}

bool only_moves(const Problem& problem) {
    const auto is_as_result = [&](Role role) { return problem.operands[role].type == problem.operands[out].type; };
    return is_as_result(a) &&
           (problem.op == Op::copy || is_indexed(problem.op) || (problem.op == Op::where && is_as_result(b)));
}

/// The type that a kernel computes in, but for its width.
DType number_of(const Problem& problem) {
    const DType from = problem.operands[a].type;
    const DType to = problem.operands[out].type;
    return problem.op == Op::sum && (!is_float(from) || to == DType::f64) ? to : from;
}

bool is_wide(const Problem& problem) {
    return std::ranges::any_of(problem.operands, &Operand::is_large) ||
           std::max({count_of(problem.kept), count_of(problem.reduced), problem.along.extent}) >= most_narrow_index;
}

}  // namespace

ShaderDesc ShaderCall::shader() const {
    ShaderDesc desc{.path = fmt::format("tensor/{}.slang", file), .options = {.defines = defines}};
    for (const std::string_view part : {std::string_view("elements"), std::string_view("operands"), file}) {
        const std::string path = fmt::format("tensor/{}.slang", part);
        desc.source += fmt::format("#line 1 \"{}\"\n{}", path, embedded_shader(path).value());
    }
    return desc;
}

void encode_index(std::int64_t index, std::span<std::byte> to) { std::memcpy(to.data(), &index, to.size()); }

bool has_c_strides(Op op) { return op == Op::where || op == Op::scatter; }

void encode_modes(const Modes& modes, bool has_c_strides, std::span<std::byte> to) {
    const std::size_t size = to.size() / (1 + (modes.size() * (has_c_strides ? 7 : 6)));
    const auto put = [&](std::int64_t field) {
        encode_index(field, to.first(size));
        to = to.subspan(size);
    };
    put(count_of(modes));
    for (const Mode& mode : modes) {
        // Granlund and Montgomery's division, which needs no fix-up for an index below 2^31.
        const auto divisor = static_cast<std::uint64_t>(size == 8 ? 1 : std::max<std::int64_t>(mode.extent, 1));
        put(mode.extent);
        put(static_cast<std::int64_t>((((std::bit_ceil(divisor) - divisor) << 32) / divisor) + 1));
        put(static_cast<std::int64_t>(std::bit_width(divisor - 1)));
        std::ranges::for_each(std::span(mode.strides).first(has_c_strides ? 4 : 3), put);
    }
}

bool takes_packs(const Operand& operand, const Modes& modes, std::size_t along, Role role, std::int64_t width) {
    const std::size_t bytes = size_of(operand.type) * static_cast<std::size_t>(width);
    if (operand.kind != Operand::Kind::elements || bytes > 16 || operand.alignment < bytes || along >= modes.size()) {
        return false;
    }
    return std::ranges::all_of(modes, [&](const Mode& mode) {
        return &mode == &modes[along] ? mode.strides[role] == 1 && mode.extent % width == 0 && mode.length == 0
                                      : mode.strides[role] % width == 0;
    });
}

ShaderCallBuilder::ShaderCallBuilder(std::string_view file, const Problem& problem, const ByRole<int>& widths,
                                     bool scales)
    : problem_(problem),
      only_moves_(only_moves(problem)),
      number_(number_of(problem)),
      index_size_(is_wide(problem) ? 8 : 4),
      kernel_{file} {
    std::string macros;
    for (const Role role : all_roles) {
        const int width = problem.operands[role].is_present() ? std::max(widths[role], 1) : 0;
        std::string name(operand_names[role]);
        std::ranges::transform(name, name.begin(), [](char letter) {
            return letter == '_' ? letter : static_cast<char>(letter - 'a' + 'A');
        });
        define((name + "_WIDTH").c_str(), width);
        macros += width != 0 ? declare(role, width) : "";
    }
    define("OPERANDS", macros).define("WIDE", index_size_ == 8).define("HAS_C_STRIDES", has_c_strides(problem.op));
    define("FORMULA", operator_of(file == "matvec" ? problem.activation : problem.op).formula);
    define("SCALES", scales).define("READS_RESULT", scales && problem.reads_out);
    if (scales) {
        take("call.alpha", Source::alpha).take("call.beta", Source::beta);
    }
    define_result();
}

void ShaderCallBuilder::define_result() {
    const DType to = problem_.operands[out].type;
    const ShaderType result = only_moves_ ? raw_type(to) : shader_type(to);
    const bool saturates = is_float(number_) && !is_float(to) && to != DType::boolean;
    define("NUMBER", only_moves_ ? result.number : shader_type(number_).number);
    define("NUMBER_IS_FLOAT", is_float(number_) && !only_moves_).define("NUMBER_IS_DOUBLE", number_ == DType::f64);
    define("OUT", result.stored).define("OUT_FORMAT", saturates ? "SATURATED" : result.format);
    if (saturates) {
        define("OUT_LOWEST", result.lowest).define("OUT_HIGHEST", result.highest);
    }
}

std::string ShaderCallBuilder::declare(Role role, int width) {
    const Operand& operand = problem_.operands[role];
    const std::string name(operand_names[role]);
    const bool is_raw = only_moves_ && role != c && operand.kind != Operand::Kind::indices;
    const ShaderType type = is_raw ? raw_type(operand.type) : shader_type(operand.type);
    if (operand.kind == Operand::Kind::scalar) {
        const std::size_t size = size_of(operand.type);
        kernel_.arguments.push_back({fmt::format("call.{}_value", name), Source::scalar,
                                     std::vector<std::byte>(std::max<std::size_t>(size, 4)), operand.slot});
        return fmt::format("SCALAR({}, {}, {}) ", name, size < 4 ? "uint" : type.stored, type.widen);
    }
    kernel_.buffers.push_back({"call." + name, operand.slot});
    std::string macros = declare_start(name, operand);
    if (role != out) {
        macros += operand.kind == Operand::Kind::indices
                      ? fmt::format("INDICES({}, {}) ", name, type.stored)
                      : fmt::format("INPUT_{}({}, {}, {}) ", width, name, type.stored, type.widen);
    }
    return macros;
}

std::string ShaderCallBuilder::declare_start(const std::string& name, const Operand& operand) {
    const std::string field = "call." + name;
    if (operand.slot == Operand::workspace) {
        set(field + "_start", static_cast<std::int64_t>(operand.start / size_of(operand.type)));
    } else {
        kernel_.arguments.push_back(
            {field + "_start", Source::start, std::vector<std::byte>(index_size_), operand.slot});
    }
    if (!operand.shift) {
        return fmt::format("FIXED({}) ", name);
    }
    kernel_.buffers.push_back({field + "_shift", operand.slot, true});
    kernel_.arguments.push_back(
        {field + "_shift_start", Source::shift_start, std::vector<std::byte>(index_size_), operand.slot});
    set(field + "_shift_step", operand.shift->step).set(field + "_shift_last", operand.shift->last);
    return fmt::format("SHIFTED({}, {}) ", name, shader_type(operand.shift->type).stored);
}

ShaderCallBuilder& ShaderCallBuilder::define(const char* name, std::int64_t value) {
    return define(name, std::to_string(value));
}

ShaderCallBuilder& ShaderCallBuilder::define(const char* name, std::string value) {
    kernel_.defines.push_back({name, std::move(value)});
    return *this;
}

ShaderCallBuilder& ShaderCallBuilder::set(std::string name, std::int64_t value) {
    kernel_.arguments.push_back({std::move(name), Source::constant, std::vector<std::byte>(index_size_)});
    encode_index(value, kernel_.arguments.back().bytes);
    return *this;
}

ShaderCallBuilder& ShaderCallBuilder::set(const char* name, Modes modes, std::size_t rank) {
    modes.resize(rank);
    std::vector<std::byte> bytes(index_size_ * (1 + (rank * (has_c_strides(problem_.op) ? 7 : 6))));
    encode_modes(modes, has_c_strides(problem_.op), bytes);
    const Source source = has_lengths(modes) ? Source::lengths : Source::constant;
    kernel_.arguments.push_back({name, source, std::move(bytes), 0, std::move(modes)});
    return *this;
}

ShaderCallBuilder& ShaderCallBuilder::take(const char* name, Source source) {
    kernel_.arguments.push_back({name, source, std::vector<std::byte>(size_of(accumulator_of(number_)))});
    return *this;
}

ShaderCall ShaderCallBuilder::finish(std::int64_t groups, const Limits& limits, std::int64_t resident_groups) {
    kernel_.resident_groups = static_cast<std::uint32_t>(resident_groups);
    const std::int64_t rows = pieces(groups, limits.max_groups[0]);
    const std::int64_t in_row = pieces(groups, rows);
    set("call.groups_in_row", in_row);
    kernel_.groups = {static_cast<std::uint32_t>(in_row), static_cast<std::uint32_t>(rows)};
    return std::move(kernel_);
}

std::size_t ShaderCallBuilder::rank_for(std::size_t modes) {
    return modes <= 1 ? 1 : std::max<std::size_t>(std::bit_ceil(modes), 4);
}

}  // namespace ingot::tensor
