#pragma once

/// Ties the variables of Slang's SPIR-V to the parameters that its reflection lists.

#include "slang/front/interface.hpp"
#include "slang/ir/arguments.hpp"
#include "slang/ir/resources.hpp"

namespace ingot {

/// As `ir::Identify`. It throws if the code lays the data out otherwise than reflection says.
std::vector<ir::Resource> identify_resource(const Interface& interface, const ir::Instruction& variable,
                                            ir::Type block);
/// As `ir::IdentifyImage`.
std::vector<ir::ImageParameter> identify_image(const Interface& interface, const ir::Instruction& variable);
/// As `ir::AddCounter`.
std::uint32_t add_counter(Interface& interface, std::uint32_t buffer);

/// The access of the handle at this offset of a group of values, if one is there.
std::optional<Access> handle_access_at(const Interface& interface, std::uint32_t group, std::uint64_t offset);

/// As `ir::ValueAt`.
std::optional<std::uint32_t> user_byte_at(const Interface& interface, std::uint32_t group, std::uint64_t offset);

/// The finished layout, with the copies from the user words. It marks the globals that the code does not use.
ArgumentLayout finish_layout(Interface& interface, ir::Arguments& arguments);

}  // namespace ingot
