#pragma once

/// A SPIR-V module in a form that can be edited.

#include <spirv/unified1/spirv.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace ingot::spirv {

using Id = std::uint32_t;

struct Instruction {
    spv::Op op = spv::OpNop;
    /// Every word after the first, the result's type and ID included.
    std::vector<std::uint32_t> words;

    /// Zero if it has none.
    Id result() const;
    Id result_type() const;
};

class Module {
public:
    explicit Module(std::span<const std::byte> code);
    std::vector<std::byte> assemble() const;

    Id new_id() { return header_[3]++; }

    /// The type, constant or global variable with this ID, or null. Adding one invalidates the pointer.
    const Instruction* find(Id id) const;
    const Instruction& get(Id id) const;
    std::string name(Id id) const;
    /// The decoration's first operand, or zero if it has none.
    std::optional<std::uint32_t> decoration(Id id, spv::Decoration kind) const;
    std::uint32_t member_offset(Id structure, std::uint32_t member) const;

    /// Finds or adds a type, from its operands after the result ID.
    Id type(spv::Op op, const std::vector<std::uint32_t>& operands);
    Id add_type(spv::Op op, std::vector<std::uint32_t> operands);
    Id constant(std::uint64_t value, std::uint32_t bits = 32);
    void add_global(Instruction instruction);
    void require(spv::Capability capability);
    void require(const std::string& extension);

    /// Up to and including the debug names, the decorations, the types with constants and variables, and the functions.
    /// An instruction is removed by making it `OpNop`.
    std::vector<Instruction> preamble;
    std::vector<Instruction> annotations;
    std::vector<Instruction> globals;
    std::vector<Instruction> functions;

private:
    std::vector<std::uint32_t> header_;
    std::unordered_map<Id, std::size_t> global_index_;
    std::map<std::pair<Id, std::uint32_t>, std::uint32_t> member_offsets_;
    std::map<std::pair<Id, std::uint32_t>, std::uint32_t> decorations_;
    std::map<std::pair<std::uint64_t, std::uint32_t>, Id> constants_;
};

/// How many words the string at the start of `words` takes.
std::size_t string_words(std::span<const std::uint32_t> words);

}  // namespace ingot::spirv
