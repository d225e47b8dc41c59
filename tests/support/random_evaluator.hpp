#pragma once

/// Runs a random shader on the host, a statement at a time. One thread runs after another, which is as good as any
/// order because the programs have no data races.

#include "tests/support/random_program.hpp"

#include <map>

namespace ingot::test::random_shader {

using Variables = std::map<std::string, Scalars>;

/// All that a dispatch has computed so far. A copy of it can be gone back to.
struct DispatchState {
    /// Buffers and constant arrays.
    Variables globals;
    /// The groupshared arrays of each group.
    std::vector<Variables> groups;
    /// The variables of each thread.
    std::vector<Variables> threads;
    /// What each thread has observed, by the number of the field in "results".
    std::vector<std::map<std::size_t, Scalars>> observed;
};

/// The state before the program's first statement.
DispatchState start_of(const Program& program);

/// Runs statements of the program's body on every thread. If it throws `Unspecified`, the state is of no further use.
void execute(const Program& program, const Block& block, DispatchState& state);

/// A buffer of a random shader, as it is before the dispatch and as it must be afterwards.
struct ExpectedBuffer {
    Memory before;
    Scalars after;
};

/// Runs the whole program. The first buffer is "results", whose fields follow the statements that compute them.
std::vector<ExpectedBuffer> expected_buffers(const Program& program);

}  // namespace ingot::test::random_shader
