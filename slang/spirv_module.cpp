#include "slang/spirv_module.hpp"

#include "support/failure.hpp"

#include <algorithm>
#include <cstring>

namespace ingot::spirv {
namespace {

constexpr std::size_t header_words = 5;

bool is_annotation(spv::Op op) {
    return op == spv::OpDecorate || op == spv::OpMemberDecorate || op == spv::OpDecorateId ||
           op == spv::OpDecorateString || op == spv::OpMemberDecorateString;
}

std::pair<bool, bool> has_result_and_type(spv::Op op) {
    std::pair<bool, bool> has;
    spv::HasResultAndType(op, &has.first, &has.second);
    return has;
}

}  // namespace

Id Instruction::result() const {
    const auto [has_result, has_type] = has_result_and_type(op);
    return has_result ? words[static_cast<std::size_t>(has_type)] : 0;
}

Id Instruction::result_type() const { return has_result_and_type(op).second ? words[0] : 0; }

std::size_t string_words(std::span<const std::uint32_t> words) {
    const auto bytes = std::as_bytes(words);
    return (static_cast<std::size_t>(std::ranges::find(bytes, std::byte{0}) - bytes.begin()) / 4) + 1;
}

Module::Module(std::span<const std::byte> code) {
    std::vector<std::uint32_t> all(code.size() / 4);
    if (all.size() < header_words) {
        fail(ErrorCode::compile_failed, "the SPIR-V module has no header");
    }
    std::memcpy(all.data(), code.data(), all.size() * 4);
    header_.assign(all.begin(), all.begin() + header_words);
    for (std::span rest = std::span(all).subspan(header_words); !rest.empty();) {
        const std::size_t count = rest[0] >> spv::WordCountShift;
        if (count == 0 || count > rest.size()) {
            fail(ErrorCode::compile_failed, "the SPIR-V module is cut short");
        }
        const std::span operands = rest.subspan(1, count - 1);
        Instruction instruction{static_cast<spv::Op>(rest[0] & spv::OpCodeMask), {operands.begin(), operands.end()}};
        rest = rest.subspan(count);
        const spv::Op op = instruction.op;
        if (op == spv::OpFunction || !functions.empty()) {
            functions.push_back(std::move(instruction));
        } else if (is_annotation(op)) {
            if (op == spv::OpDecorate) {
                decorations_[{operands[0], operands[1]}] = operands.size() > 2 ? operands[2] : 0;
            } else if (op == spv::OpMemberDecorate && operands[2] == spv::DecorationOffset) {
                member_offsets_[{operands[0], operands[1]}] = operands[3];
            }
            annotations.push_back(std::move(instruction));
        } else if (!globals.empty() || (op >= spv::OpTypeVoid && op <= spv::OpTypeForwardPointer)) {
            add_global(std::move(instruction));
        } else {
            preamble.push_back(std::move(instruction));
        }
    }
}

std::vector<std::byte> Module::assemble() const {
    std::vector<std::uint32_t> all = header_;
    for (const auto* section : {&preamble, &annotations, &globals, &functions}) {
        for (const Instruction& instruction : *section) {
            if (instruction.op != spv::OpNop) {
                all.push_back((static_cast<std::uint32_t>(instruction.words.size() + 1) << spv::WordCountShift) |
                              instruction.op);
                all.insert(all.end(), instruction.words.begin(), instruction.words.end());
            }
        }
    }
    const auto bytes = std::as_bytes(std::span(all));
    return {bytes.begin(), bytes.end()};
}

const Instruction* Module::find(Id id) const {
    const auto entry = global_index_.find(id);
    return entry != global_index_.end() ? &globals[entry->second] : nullptr;
}

const Instruction& Module::get(Id id) const {
    const Instruction* instruction = find(id);
    if (instruction == nullptr) {
        fail(ErrorCode::compile_failed, "the SPIR-V module does not define %{}", id);
    }
    return *instruction;
}

std::string Module::name(Id id) const {
    for (const Instruction& instruction : preamble) {
        if (instruction.op == spv::OpName && instruction.words[0] == id) {
            return reinterpret_cast<const char*>(&instruction.words[1]);
        }
    }
    return {};
}

std::optional<std::uint32_t> Module::decoration(Id id, spv::Decoration kind) const {
    const auto entry = decorations_.find({id, kind});
    return entry != decorations_.end() ? std::optional(entry->second) : std::nullopt;
}

std::uint32_t Module::member_offset(Id structure, std::uint32_t member) const {
    const auto entry = member_offsets_.find({structure, member});
    return entry != member_offsets_.end() ? entry->second : 0;
}

void Module::add_global(Instruction instruction) {
    global_index_[instruction.result()] = globals.size();
    globals.push_back(std::move(instruction));
}

Id Module::add_type(spv::Op op, std::vector<std::uint32_t> operands) {
    const Id id = new_id();
    operands.insert(operands.begin(), id);
    add_global({op, std::move(operands)});
    return id;
}

Id Module::type(spv::Op op, const std::vector<std::uint32_t>& operands) {
    for (const Instruction& instruction : globals) {
        if (instruction.op == op && std::ranges::equal(std::span(instruction.words).subspan(1), operands)) {
            return instruction.words[0];
        }
    }
    return add_type(op, operands);
}

Id Module::constant(std::uint64_t value, std::uint32_t bits) {
    Id& id = constants_[{value, bits}];
    if (id == 0) {
        id = new_id();
        Instruction instruction{spv::OpConstant,
                                {type(spv::OpTypeInt, {bits, 0}), id, static_cast<std::uint32_t>(value)}};
        if (bits == 64) {
            instruction.words.push_back(static_cast<std::uint32_t>(value >> 32));
        }
        add_global(std::move(instruction));
    }
    return id;
}

void Module::require(spv::Capability capability) {
    const auto declares = [&](const Instruction& each) {
        return each.op == spv::OpCapability && each.words[0] == capability;
    };
    if (std::ranges::none_of(preamble, declares)) {
        preamble.insert(preamble.begin(), {spv::OpCapability, {capability}});
    }
}

void Module::require(const std::string& extension) {
    Instruction wanted{spv::OpExtension, std::vector<std::uint32_t>((extension.size() / 4) + 1)};
    std::memcpy(wanted.words.data(), extension.data(), extension.size());
    const auto declares = [&](const Instruction& each) { return each.op == wanted.op && each.words == wanted.words; };
    if (std::ranges::none_of(preamble, declares)) {
        const auto is_capability = [](const Instruction& each) { return each.op == spv::OpCapability; };
        preamble.insert(std::ranges::find_if_not(preamble, is_capability), std::move(wanted));
    }
}

}  // namespace ingot::spirv
