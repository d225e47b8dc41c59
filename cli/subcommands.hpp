#pragma once

#include "cli/arguments.hpp"
#include "cli/files.hpp"

#include <ingot/device.hpp>

namespace ingot::cli {

/// Each writes its results to standard output, or throws.
void execute(const DevicesArguments& arguments);
void execute(const CompileArguments& arguments);
void execute(const PackArguments& arguments);
void execute(const RunArguments& arguments);
void execute(const EinsumArguments& arguments);

/// Does what `ingot run` does once it has read the shader and opened the device, or throws.
void run_shader(const Device& device, const ShaderDesc& shader, const RunArguments& arguments, const Printer& print);

}  // namespace ingot::cli
