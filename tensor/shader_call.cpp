// The host's side of shaders/tensor/elements.slang and operands.slang, and the parts of a plan.
#include "shaders/embedded.hpp"
#include "support/basics.hpp"
#include "support/failure.hpp"
#include "tensor/element.hpp"
#include "tensor/plan.hpp"

#include <algorithm>
#include <bit>

namespace ingot::tensor {
namespace {

struct ShaderType {
    const char* stored;
    const char* format;
    const char* number;
    /// Of an integer.
    const char* lowest = nullptr;
    const char* highest = nullptr;
};

ShaderType shader_type(DType type) {
    switch (type) {
        case DType::f32: return {"float", "PLAIN", "float"};
        case DType::f64: return {"double", "PLAIN", "double"};
        case DType::f16: return {"uint16_t", "HALF", "float"};
        case DType::bf16: return {"uint16_t", "BFLOAT", "float"};
        case DType::i32: return {"int", "PLAIN", "int", "(-0x7fffffff - 1)", "0x7fffffff"};
        case DType::i64: return {"int64_t", "PLAIN", "int64_t", "(-0x7fffffffffffffffll - 1)", "0x7fffffffffffffffll"};
        case DType::u32: return {"uint", "PLAIN", "uint", "0u", "0xffffffffu"};
        case DType::u8: return {"uint8_t", "PLAIN", "uint", "0u", "255u"};
        default: return {"uint8_t", "BOOLEAN", "uint"};
    }
}

/// For elements that are only moved.
ShaderType raw_type(DType type) {
    switch (size_of(type)) {
        case 1: return shader_type(DType::u8);
        case 2: return {"uint16_t", "PLAIN", "uint"};
        case 4: return shader_type(DType::u32);
        default: return shader_type(DType::i64);
    }
}

const char* combination_of(Op op) {
    switch (op) {
        case Op::subtract: return "SUBTRACT";
        case Op::multiply: return "MULTIPLY";
        case Op::divide: return "DIVIDE";
        case Op::minimum:
        case Op::min: return "MINIMUM";
        case Op::maximum:
        case Op::max: return "MAXIMUM";
        default: return "ADD";
    }
}

std::uint64_t bytes_of(DType type, std::int64_t count) {
    return align_up(static_cast<std::uint64_t>(count) * size_of(type), 256);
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

Operand Plan::temporary(DType type, std::int64_t count) {
    const std::uint64_t start = std::exchange(workspace, workspace + bytes_of(type, count));
    return {.type = type,
            .slot = Operand::workspace,
            .start = start,
            .is_large = workspace / size_of(type) >= most_narrow_index};
}

bool Plan::has_room(const Problem& problem, DType type, std::int64_t count) const {
    return workspace + bytes_of(type, count) <= problem.max_workspace;
}

void Plan::add(Step step, double bytes, double arithmetic_time) {
    steps.push_back(std::move(step));
    cost += launch_time + std::max(bytes / bytes_rate, arithmetic_time);
}

bool takes_packs(const Operand& operand, const Modes& modes, std::size_t along, Role role) {
    const std::size_t size = size_of(operand.type);
    if (size > 4 || operand.alignment < 4 * size || along >= modes.size()) {
        return false;
    }
    return std::ranges::all_of(modes, [&](const Mode& mode) {
        return &mode == &modes[along] ? mode.strides[role] == 1 && mode.extent % 4 == 0 : mode.strides[role] % 4 == 0;
    });
}

ShaderCallBuilder::ShaderCallBuilder(std::string_view file, const Problem& problem, std::array<bool, 3> packs,
                                     bool scales)
    : problem_(problem),
      scales_(scales),
      is_wide_(std::ranges::any_of(problem.operands, &Operand::is_large) ||
               std::max(count_of(problem.kept), count_of(problem.reduced)) >= most_narrow_index),
      kernel_{file} {
    define("WIDE", is_wide_).define("INPUTS", static_cast<std::int64_t>(input_count(problem.op)));
    define("RESULT_WIDTH", packs[out] ? 4 : 1).define("A_WIDTH", packs[a] ? 4 : 1).define("B_WIDTH", packs[b] ? 4 : 1);
    define("SCALES", scales).define("READS_RESULT", scales && problem.reads_out);
    kernel_.defines.push_back({"COMBINE", combination_of(problem.op)});
    define_types();
}

void ShaderCallBuilder::define_types() {
    const DType to = problem_.operands[out].type;
    const DType from = problem_.op == Op::fill ? to : problem_.operands[a].type;
    const bool only_moves = problem_.op <= Op::copy && from == to;
    const ShaderType input = only_moves ? raw_type(from) : shader_type(from);
    const ShaderType result = only_moves ? input : shader_type(to);
    const bool saturates = is_float(from) && !is_float(to) && to != DType::boolean;
    kernel_.defines.insert(
        kernel_.defines.end(),
        {{"IN", input.stored},
         {"IN_FORMAT", input.format},
         {"NUMBER", problem_.op == Op::sum && (!is_float(from) || to == DType::f64) ? result.number : input.number},
         {"OUT", result.stored},
         {"OUT_FORMAT", saturates ? "SATURATED" : result.format}});
    define("NUMBER_IS_FLOAT", is_float(from) && !only_moves);
    if (saturates) {
        kernel_.defines.insert(kernel_.defines.end(), {{"OUT_LOWEST", result.lowest}, {"OUT_HIGHEST", result.highest}});
    }
}

ShaderCallBuilder& ShaderCallBuilder::define(const char* name, std::int64_t value) {
    kernel_.defines.push_back({name, std::to_string(value)});
    return *this;
}

ShaderCallBuilder& ShaderCallBuilder::set(const char* name, const Value& value) {
    kernel_.values.emplace_back(name, value);
    return *this;
}

ShaderCallBuilder& ShaderCallBuilder::set(const char* name, Modes modes, std::size_t rank) {
    modes.resize(rank);
    std::vector<std::int64_t> fields{count_of(modes)};
    for (const auto& [extent, strides] : modes) {
        // Granlund and Montgomery's division, which needs no fix-up for an index below 2^31.
        const auto divisor = static_cast<std::uint64_t>(is_wide_ ? 1 : std::max<std::int64_t>(extent, 1));
        const auto shift = static_cast<std::int64_t>(std::bit_width(divisor - 1));
        const auto multiplier = static_cast<std::int64_t>((((std::bit_ceil(divisor) - divisor) << 32) / divisor) + 1);
        fields.insert(fields.end(), {extent, multiplier, shift, strides[out], strides[a], strides[b]});
    }
    const std::vector<std::int32_t> narrow(fields.begin(), fields.end());
    return set(name, is_wide_ ? Value(std::span{fields}) : Value(std::span{narrow}));
}

Step ShaderCallBuilder::finish(std::int64_t groups) {
    kernel_.groups = groups;
    return {problem_.op, problem_.operands, std::move(kernel_), scales_};
}

std::size_t ShaderCallBuilder::rank_for(std::size_t modes) {
    return modes <= 1 ? 1 : std::max<std::size_t>(std::bit_ceil(modes), 4);
}

}  // namespace ingot::tensor
