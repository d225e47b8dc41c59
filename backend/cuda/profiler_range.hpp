#pragma once

#include <nvtx3/nvToolsExt.h>

#include <string>
#include <string_view>

namespace ingot::cuda {

/// An NVTX range, unless the label is empty. With no profiler attached it does next to nothing.
class ProfilerRange {
public:
    explicit ProfilerRange(std::string_view label) : open_(!label.empty()) {
        if (open_) {
            // NVTX sets itself up in its first call, and other threads read what that writes without atomics.
            [[maybe_unused]] static const bool is_set_up = [] {
                nvtxInitialize(nullptr);
                return true;
            }();
            nvtxRangePushA(std::string(label).c_str());
        }
    }
    ProfilerRange(const ProfilerRange&) = delete;
    ProfilerRange(ProfilerRange&&) = delete;
    ProfilerRange& operator=(const ProfilerRange&) = delete;
    ProfilerRange& operator=(ProfilerRange&&) = delete;
    ~ProfilerRange() {
        if (open_) {
            nvtxRangePop();
        }
    }

private:
    bool open_;
};

}  // namespace ingot::cuda
