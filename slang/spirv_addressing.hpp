#pragma once

/// Rewrites SPIR-V to reach its buffers by address instead of through descriptors. Descriptors would cap a shader at
/// 32 buffers of 128 MiB on some drivers, and cost an update at each dispatch.
///
/// The addresses and lengths come from a table of 64-bit words, in the push constants or behind an address in them.

#include "slang/spirv_module.hpp"

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace ingot::spirv {

/// A buffer, uniform block or push-constant variable.
struct Resource {
    std::string name;
    bool is_push_constant = false;
    /// The block's struct type.
    Id block = 0;
    /// Zero unless it is an array of blocks.
    std::uint32_t array_length = 0;
    bool asks_length = false;
    /// Of a buffer's elements.
    std::uint32_t stride = 0;
    /// The offsets of the members that the code reaches, unless it uses the block whole.
    std::set<std::uint32_t> member_offsets;
    bool used_whole = false;

    /// For the caller to set: where its entries start in the table, and what its address is a multiple of.
    std::uint32_t first_word = 0;
    std::uint32_t alignment = 4;
    /// Whether an index past its length leads to the sink instead.
    bool is_guarded = false;

    /// An entry is the address, and then the length in elements if the code asks for it.
    std::uint32_t entry_words() const { return asks_length ? 2 : 1; }
};

/// The resources that the code uses, by their variables' IDs.
std::map<Id, Resource> find_resources(const Module& module);

struct AddressTable {
    std::uint32_t words = 0;
    /// Whether the push constants hold the table's address rather than the table.
    bool in_memory = false;
    /// Where it, or its address, is in the push constants.
    std::uint32_t offset = 0;
    /// A push-constant variable that stays as the start of the push constants, or zero.
    Id kept_variable = 0;
    /// Which word has the sink's address, if a resource is guarded.
    std::optional<std::uint32_t> sink_word;
};

/// `resources` holds all of `find_resources` but the kept variable.
void address_resources(Module& module, const std::map<Id, Resource>& resources, const AddressTable& table);

}  // namespace ingot::spirv
