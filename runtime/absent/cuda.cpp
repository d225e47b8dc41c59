// Takes the place of the CUDA backend in a build without it.
#include "backend/cuda/driver.hpp"
#include "support/failure.hpp"

#include <ingot/cuda_interop.hpp>

namespace ingot {
namespace {

Error absent() { return {ErrorCode::unavailable, "Ingot was built with INGOT_WITH_CUDA off"}; }

}  // namespace

Result<std::unique_ptr<driver::Driver>> cuda::open_driver(const BackendOptions& /*options*/) { return absent(); }

Result<std::shared_ptr<GpuBackend>> adopt_cuda(const CudaAdoption& /*engine*/) { return absent(); }

}  // namespace ingot
