// Wave operations, among the lanes that the variable `lanes` names. slang/cuda/lanes.hpp says how it is kept.
#include "slang/cuda/code.hpp"
#include "slang/ir/operations.hpp"
#include "slang/ir/structure.hpp"

#include <algorithm>

namespace ingot::cuda_code {
namespace {

struct Combiner {
    std::string_view name;
    bool has_sign = false;
};

const std::map<spv::Op, Combiner> combiners{
    {spv::OpGroupNonUniformIAdd, {"Add"}},       {spv::OpGroupNonUniformFAdd, {"Add"}},
    {spv::OpGroupNonUniformIMul, {"Multiply"}},  {spv::OpGroupNonUniformFMul, {"Multiply"}},
    {spv::OpGroupNonUniformSMin, {"Min", true}}, {spv::OpGroupNonUniformUMin, {"Min"}},
    {spv::OpGroupNonUniformFMin, {"Min"}},       {spv::OpGroupNonUniformSMax, {"Max", true}},
    {spv::OpGroupNonUniformUMax, {"Max"}},       {spv::OpGroupNonUniformFMax, {"Max"}},
    {spv::OpGroupNonUniformBitwiseAnd, {"And"}}, {spv::OpGroupNonUniformBitwiseOr, {"Or"}},
    {spv::OpGroupNonUniformBitwiseXor, {"Xor"}}, {spv::OpGroupNonUniformLogicalAnd, {"And"}},
    {spv::OpGroupNonUniformLogicalOr, {"Or"}},   {spv::OpGroupNonUniformLogicalXor, {"Xor"}},
};

/// The type in which a scalar goes between lanes.
std::string carrier(Type type, bool has_sign = false) {
    const bool is_wide = width_of(type) == 64;
    return is_float(type) ? (is_wide ? "double" : "float")
                          : fmt::format("{}{}", has_sign ? 'i' : 'u', is_wide ? 64 : 32);
}

std::string identity_text(const Instruction& operation) {
    const ir::Identity identity = ir::identity_of(operation.op);
    if (is_float(operation.type()) && (identity == ir::Identity::highest || identity == ir::Identity::lowest)) {
        return fmt::format("__uint_as_float({:#x})", identity == ir::Identity::lowest ? 0xff800000 : 0x7f800000);
    }
    return fmt::format("{:#x}", integer_of(identity, width_of(operation.type())));
}

Term combine(Code& code, const Instruction& operation, const Combiner& combiner) {
    Type type = operation.type();
    const std::uint32_t kind = operation.literal(1);
    const bool is_clustered = kind == spv::GroupOperationClusteredReduce;
    const bool is_partitioned = kind >= spv::GroupOperationPartitionedReduceNV;
    std::string members = "lanes";
    if (is_clustered) {
        const std::uint64_t size = std::clamp<std::uint64_t>(bits_of(operation.at(3)).value_or(1), 1, 32);
        members = fmt::format("lanes & {}U << (ingot_lane() & {}U)", (std::uint64_t{1} << size) - 1, 32 - size);
    } else if (is_partitioned) {
        members = fmt::format("lanes & {}", code.elements(operation.at(3))[0]);
    }
    constexpr std::array forms{"reduce", "inclusive_scan", "exclusive_scan"};
    const std::string carried = carrier(type, combiner.has_sign);
    std::vector<std::string> results = code.elements(operation.at(2));
    for (std::string& each : results) {
        each = combiner.has_sign ? fmt::format("{}({})", signed_name(type), each) : code.widen(type, each);
        each = code.narrow(type, fmt::format("ingot_{0}<Ingot{1}, {2}>(lanes, {3}, {4}({5}), {4}({6}))",
                                             forms.at(kind % 3), combiner.name, is_clustered || is_partitioned, members,
                                             carried, each, identity_text(operation)));
    }
    return code.compute(type, results);
}

/// Each element as an integer that a lane can send.
std::vector<std::string> words_of(Code& code, Value value) {
    std::vector<std::string> words = code.elements(value);
    for (std::string& word : words) {
        word = fmt::format("u{}({})", std::max(width_of(value->type()), 32U), Code::bits(value->type(), word));
    }
    return words;
}

Term shuffle(Code& code, const Instruction& operation, std::string_view function, const std::string& source) {
    std::vector<std::string> results = words_of(code, operation.at(1));
    for (std::string& each : results) {
        each = Code::from_bits(operation.type(), fmt::format("{}(lanes, {}, {})", function, each, source));
    }
    return code.compute(operation.type(), results);
}

Term read_lane(Code& code, const Instruction& operation, const std::string& lane) {
    return shuffle(code, operation, "__shfl_sync", lane);
}

std::string ballot(Code& code, Value condition) {
    const bool tests_word = condition->op == spv::OpINotEqual && width_of(condition->at(0)->type()) == 32 &&
                            bits_of(condition->at(1)) == 0U;
    return tests_word ? fmt::format("ingot_lanes_not_zero(lanes, {})", code.text(condition->at(0)))
                      : fmt::format("__ballot_sync(lanes, {})", code.text(condition));
}

Term all_equal(Code& code, const Instruction& operation) {
    Type type = operation.at(1)->type();
    std::vector<std::string> tests = code.elements(operation.at(1));
    for (std::string& test : tests) {
        test = fmt::format("({0}({1}) != __shfl_sync(lanes, {0}({1}), __ffs(lanes) - 1))", carrier(type),
                           code.widen(type, test));
    }
    return code.compute(operation.type(), {fmt::format("__ballot_sync(lanes, {}) == 0", fmt::join(tests, " | "))});
}

Term mask(Code& code, const Instruction& operation, const std::string& lanes) {
    return code.compute(operation.type(), {lanes, "0", "0", "0"});
}

Term match(Code& code, Value value, const Instruction& operation) {
    std::vector<std::string> matches = words_of(code, value);
    for (std::string& each : matches) {
        each = fmt::format("__match_any_sync(lanes, {})", each);
    }
    return mask(code, operation, fmt::format("{}", fmt::join(matches, " & ")));
}

}  // namespace

std::optional<Term> translate_wave(Code& code, const Instruction& operation) {
    if (!is_wave_operation(operation)) {
        return std::nullopt;
    }
    if (const auto combiner = combiners.find(operation.op); combiner != combiners.end()) {
        return combine(code, operation, combiner->second);
    }
    const auto operand = [&](std::size_t position) { return code.elements(operation.at(position))[0]; };
    const auto scalar = [&](const std::string& expression) { return code.compute(operation.type(), {expression}); };
    switch (operation.op) {
        case spv::OpGroupNonUniformElect: return scalar("(lanes & ingot_lanes_below()) == 0");
        case spv::OpGroupNonUniformAll: return scalar(fmt::format("__ballot_sync(lanes, !{}) == 0", operand(1)));
        case spv::OpGroupNonUniformAny: return scalar(fmt::format("__ballot_sync(lanes, {}) != 0", operand(1)));
        case spv::OpGroupNonUniformAllEqual: return all_equal(code, operation);
        case spv::OpGroupNonUniformBallot: return mask(code, operation, ballot(code, operation.at(1)));
        case spv::OpGroupNonUniformPartitionNV: return match(code, operation.at(0), operation);
        case spv::OpGroupNonUniformInverseBallot: return scalar(fmt::format("{} >> ingot_lane() & 1", operand(1)));
        case spv::OpGroupNonUniformBallotBitExtract:
            return scalar(fmt::format("{} >> {} % 32 & 1", operand(1), operand(2)));
        case spv::OpGroupNonUniformBallotFindLSB: return scalar(fmt::format("__ffs({}) - 1", operand(1)));
        case spv::OpGroupNonUniformBallotFindMSB: return scalar(fmt::format("31 - __clz({})", operand(1)));
        case spv::OpGroupNonUniformBallotBitCount: {
            constexpr std::array counted{"ingot_all_lanes", "(ingot_lanes_below() * 2 + 1)", "ingot_lanes_below()"};
            return scalar(fmt::format("__popc({} & {})", operand(2), counted.at(operation.literal(1))));
        }
        case spv::OpGroupNonUniformBroadcastFirst: return read_lane(code, operation, "__ffs(lanes) - 1");
        case spv::OpGroupNonUniformBroadcast:
        case spv::OpGroupNonUniformShuffle: return read_lane(code, operation, operand(2));
        case spv::OpGroupNonUniformShuffleXor: return read_lane(code, operation, "ingot_lane() ^ " + operand(2));
        case spv::OpGroupNonUniformShuffleUp: return shuffle(code, operation, "__shfl_up_sync", operand(2));
        case spv::OpGroupNonUniformShuffleDown: return read_lane(code, operation, "ingot_lane() + " + operand(2));
        case spv::OpGroupNonUniformQuadBroadcast:
            return read_lane(code, operation, "(ingot_lane() & 28) + " + operand(2));
        case spv::OpGroupNonUniformQuadSwap:
            return read_lane(code, operation, fmt::format("ingot_lane() ^ ({} + 1)", operand(2)));
        default: return std::nullopt;
    }
}

}  // namespace ingot::cuda_code
