#pragma once

#include "tests/host/calls.hpp"

#include <functional>

namespace ingot::test {

/// What a kernel on the host calls. One kernel runs at a time.
HostCalls& host_calls();

/// Runs `kernel` for each thread of each group, where a thread runs until it has to wait for others. Returns false if
/// threads wait for each other in vain, which would hang a GPU.
bool run_host_threads(HostIndex groups, HostIndex group_size, const std::function<void()>& kernel);

}  // namespace ingot::test
