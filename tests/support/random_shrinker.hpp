#pragma once

#include "tests/support/random_program.hpp"

#include <functional>

namespace ingot::test::random_shader {

/// Removes statements, functions and buffers, and replaces expressions with their parts, for as long as the program
/// still fails. No step adds a data race, an index outside an array or a longer loop. `fails` may throw `Unspecified`,
/// which rejects the step.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

}  // namespace ingot::test::random_shader
