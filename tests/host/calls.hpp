#pragma once

/// What generated CUDA that runs on the host asks of tests/support/host_threads.cpp. It includes nothing, so that each
/// kernel compiles quickly.

struct HostIndex {
    unsigned x, y, z;
};

struct HostCalls {
    HostIndex thread;
    HostIndex group;
    HostIndex groups;
    unsigned lane;
    /// Waits for the group's other threads, and returns whether all of them voted yes.
    bool (*meet)(bool vote);
    /// Waits for the lanes in the mask, and gives the value of each. The result has the lanes that have not ended.
    unsigned (*exchange)(unsigned mask, unsigned long long value, unsigned long long* values);
};
