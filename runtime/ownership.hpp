#pragma once

#include <ingot/gpu_backend.hpp>

#include <memory>

namespace ingot {

/// A shared handle that destroys its object at the end, and keeps `parent` alive until then.
template <class HandleType>
std::shared_ptr<const HandleType> own(GpuBackend& backend, HandleType handle, void (GpuBackend::*destroy)(HandleType),
                                      std::shared_ptr<const void> parent) {
    return {new HandleType(handle), [&backend, destroy, keep = std::move(parent)](const HandleType* owned) {
                (backend.*destroy)(*std::unique_ptr<const HandleType>(owned));
            }};
}

}  // namespace ingot
