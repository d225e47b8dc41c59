#pragma once

/// cuBLASLt, loaded on first use.

#include "backend/cuda/api.hpp"

#include <ingot/driver.hpp>

#include <memory>
#include <mutex>

namespace ingot::cuda {

/// One device's handle to the library. Thread-safe.
class MatmulLibrary {
public:
    /// Throws `unavailable` without the library, and `unsupported` if it has no algorithm for this.
    std::unique_ptr<driver::Matmul> create(CUcontext context, const driver::MatmulDesc& desc);
    /// Before the context goes.
    void close() { handle_.reset(); }

private:
    std::mutex mutex_;
    std::shared_ptr<void> handle_;
};

}  // namespace ingot::cuda
