#pragma once

#include <set>
#include <string>
#include <string_view>

namespace ingot::cli {

/// The names of one C++ scope.
class CppNames {
public:
    /// Returns an identifier that is close to `wanted`, and is neither a keyword, a usual macro nor taken.
    std::string take(std::string_view wanted);
    /// Whether `wanted` needs no change, apart from being taken.
    static bool is_identifier(std::string_view wanted);

private:
    std::set<std::string> taken_;
};

}  // namespace ingot::cli
