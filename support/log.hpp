#pragma once

#include <ingot/log.hpp>

#include <string_view>

namespace ingot {

void log(LogLevel level, std::string_view message);

}  // namespace ingot
