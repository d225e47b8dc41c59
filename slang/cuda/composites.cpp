// Operations that only move values around. Most of them give a new tree over the same variables.
#include "slang/cuda/code.hpp"

#include <algorithm>

namespace ingot::cuda_code {
namespace {

Term construct(Code& code, const Instruction& operation) {
    Type type = operation.type();
    Term whole;
    for (Value operand : operation.values()) {
        if (type->op != spv::OpTypeVector) {
            whole.parts.push_back(code.term(operand));
            continue;
        }
        for (std::string& element : code.elements(operand)) {
            whole.parts.push_back({std::move(element)});
        }
    }
    // A cooperative matrix is made from one value.
    whole.parts.resize(parts_of(type), whole.parts.empty() ? Term() : Term(whole.parts[0]));
    return whole;
}

/// The part that the literals from operand `first` on lead to.
Term descend(Code& code, Term term, Type type, const Instruction& operation, std::size_t first) {
    for (std::size_t i = first; i < operation.operands.size(); ++i) {
        term = code.part(term, type, operation.literal(i));
        type = part_of(type, operation.literal(i));
    }
    return term;
}

Term insert(Code& code, const Term& whole, Type type, const Instruction& operation, std::size_t level) {
    if (level == operation.operands.size()) {
        return code.term(operation.at(0));
    }
    Term changed;
    for (std::uint32_t i = 0; i < parts_of(type); ++i) {
        Term part = code.part(whole, type, i);
        changed.parts.push_back(
            i == operation.literal(level) ? insert(code, part, part_of(type, i), operation, level + 1) : part);
    }
    return changed;
}

Term shuffle(Code& code, const Instruction& operation) {
    std::vector<std::string> both = code.elements(operation.at(0));
    std::ranges::copy(code.elements(operation.at(1)), std::back_inserter(both));
    Term picked;
    for (std::size_t i = 2; i < operation.operands.size(); ++i) {
        picked.parts.push_back({both[operation.literal(i) < both.size() ? operation.literal(i) : 0]});
    }
    return picked;
}

Term select(Code& code, const Instruction& operation) {
    Type type = operation.type();
    const std::vector<std::string> conditions = code.elements(operation.at(0));
    if (type->op == spv::OpTypeVector || (parts_of(type) == 0 && type->op != spv::OpTypeStruct)) {
        std::vector<std::string> results = code.elements(operation.at(1));
        const std::vector<std::string> others = code.elements(operation.at(2));
        for (std::size_t i = 0; i < results.size(); ++i) {
            results[i] = fmt::format("{} ? {} : {}", conditions[conditions.size() == 1 ? 0 : i], results[i], others[i]);
        }
        return code.compute(type, results);
    }
    Term result = code.declare(type);
    code.line("if ({}) {{", conditions[0]);
    code.assign(result, code.term(operation.at(1)), type);
    code.line("}} else {{");
    code.assign(result, code.term(operation.at(2)), type);
    code.line("}}");
    return result;
}

Term index_vector(Code& code, const Instruction& operation) {
    std::vector<std::string> elements = code.elements(operation.at(0));
    const std::string& index = code.text(operation.values().back());
    if (operation.op == spv::OpVectorInsertDynamic) {
        for (std::size_t i = 0; i < elements.size(); ++i) {
            elements[i] = fmt::format("{} == {} ? {} : {}", index, i, code.text(operation.at(1)), elements[i]);
        }
        return code.compute(operation.type(), elements);
    }
    for (std::size_t i = 1; i < elements.size(); ++i) {
        elements[0] = fmt::format("{} == {} ? {} : {}", index, i, elements[i], elements[0]);
    }
    return code.compute(operation.type(), elements);
}

Term bitcast(Code& code, Type type, Value value) {
    const std::uint32_t from = width_of(value->type());
    const std::uint32_t to = width_of(type);
    if (type->op == spv::OpTypePointer || value->type()->op == spv::OpTypePointer) {
        return code.compute(type, {fmt::format("({}){}", code.type_name(type), code.text(value))});
    }
    if (from == to && is_integer(type) && is_integer(value->type())) {
        return code.term(value);
    }
    const std::vector<std::string> sources = code.elements(value);
    std::vector<std::string> results(sources.size() * from / to);
    for (std::uint32_t bit = 0; bit < sources.size() * from; bit += std::min(from, to)) {
        std::string& result = results[bit / to];
        result += fmt::format("{}u{}({} >> {}) << {}", result.empty() ? "" : " | ", std::max(to, 32U),
                              Code::bits(value->type(), sources[bit / from]), bit % from, bit % to);
    }
    for (std::string& result : results) {
        result = Code::from_bits(type, result);
    }
    return code.compute(type, results);
}

}  // namespace

std::optional<Term> translate_composite(Code& code, const Instruction& operation) {
    switch (operation.op) {
        case spv::OpCompositeConstruct:
        case spv::OpCompositeConstructReplicateEXT: return construct(code, operation);
        case spv::OpCompositeExtract:
            return descend(code, code.term(operation.at(0)), operation.at(0)->type(), operation, 1);
        case spv::OpCompositeInsert: return insert(code, code.term(operation.at(1)), operation.type(), operation, 2);
        case spv::OpCopyObject:
        case spv::OpCopyLogical: return code.term(operation.at(0));
        case spv::OpVectorShuffle: return shuffle(code, operation);
        case spv::OpSelect: return select(code, operation);
        case spv::OpVectorExtractDynamic:
        case spv::OpVectorInsertDynamic: return index_vector(code, operation);
        case spv::OpBitcast: return bitcast(code, operation.type(), operation.at(0));
        case spv::OpAny:
        case spv::OpAll:
            return code.compute(operation.type(),
                                {fmt::format("{}", fmt::join(code.elements(operation.at(0)),
                                                             operation.op == spv::OpAny ? " | " : " & "))});
        default: return std::nullopt;
    }
}

}  // namespace ingot::cuda_code
