#pragma once

/// Gives the user's constants to a shader's link-time and specialization constants.

#include "slang/front/interface.hpp"

namespace ingot {

/// The `extern static const` scalars of a session's modules.
struct LinkTimeConstants {
    std::vector<std::string> names;
    /// A module that exports the values of those that were given one. It is empty if none were.
    std::string source;
};

LinkTimeConstants link_time_constants(slang::ISession& session, const std::vector<Constant>& given);

/// The bits of the specialization constants that were given a value, by ID. Throws if the shader lacks a given
/// constant.
std::map<std::uint32_t, std::uint64_t> specialization_values(const std::vector<SpecializationConstant>& constants,
                                                             const LinkTimeConstants& link_time,
                                                             const std::vector<Constant>& given);

}  // namespace ingot
