#pragma once

#include "cli/arguments.hpp"

namespace ingot::cli {

/// Each writes its results to standard output, or throws.
void execute(const DevicesArguments& arguments);
void execute(const CompileArguments& arguments);
void execute(const RunArguments& arguments);
void execute(const EinsumArguments& arguments);

}  // namespace ingot::cli
