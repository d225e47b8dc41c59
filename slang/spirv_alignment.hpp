#pragma once

#include "slang/spirv_module.hpp"

#include <cstdint>
#include <set>
#include <unordered_map>

namespace ingot::spirv {

inline bool is_access_chain(const Instruction& instruction) {
    return instruction.op == spv::OpAccessChain || instruction.op == spv::OpInBoundsAccessChain;
}

/// Adds what SPIR-V demands of physical pointers to those of `pointer_types`: an alignment on each load and store, and
/// an aliasing rule on each parameter and variable. `alignments` holds what is known of some pointers; it is carried
/// along access chains, so that drivers can use wide loads.
void declare_physical_accesses(Module& module, const std::set<Id>& pointer_types,
                               std::unordered_map<Id, std::uint32_t> alignments);

}  // namespace ingot::spirv
