// Takes the place of the CUDA backend and of NVRTC in a build without them.
#include "backend/cuda/driver.hpp"
#include "slang/nvrtc.hpp"
#include "support/failure.hpp"

#include <ingot/cuda_interop.hpp>

namespace ingot {
namespace {

Error absent() { return {ErrorCode::unavailable, "Ingot was built with INGOT_WITH_CUDA off"}; }

}  // namespace

Result<std::unique_ptr<driver::Driver>> cuda::open_driver(const BackendOptions& /*options*/) { return absent(); }

Result<std::shared_ptr<GpuBackend>> adopt_cuda(const CudaAdoption& /*engine*/) { return absent(); }

const std::string& nvrtc_identity() { throw Failure(absent()); }

std::vector<std::byte> run_nvrtc(const std::string& /*source*/, const CompileTarget& /*target*/,
                                 FloatMode /*float_mode*/) {
    throw Failure(absent());
}

}  // namespace ingot
