#pragma once

#include "slang/ir/pointers.hpp"

namespace ingot::ir {

/// Loads, or stores, of one block whose addresses differ by constants, with nothing between them that could tell if
/// they happened at once.
struct AccessGroup {
    Values members;

    bool stores() const { return members[0]->op == spv::OpStore; }
    /// Where all of them can happen: loads move up, and stores down.
    Value leader() const { return stores() ? members.back() : members.front(); }
};

/// Each load and store through a pointer that `pointers` knows is in one group.
std::vector<AccessGroup> group_accesses(const Module& module, Pointers& pointers);

/// The memory operands of a load or store, without its alignment: a mask and then any scope. Empty if there are none.
Operands ordering_of(const Instruction& access);
/// The alignment that it declares, or zero.
std::uint32_t declared_alignment(const Instruction& access);

}  // namespace ingot::ir
