// Takes the place of NVRTC in the compiler process of a build without CUDA. The library sends that no such job.
#include "slang/nvrtc/nvrtc.hpp"
#include "support/failure.hpp"

std::vector<std::byte> ingot::run_nvrtc(const std::string& /*source*/, const CompileJob& /*job*/) {
    fail(ErrorCode::unavailable, "Ingot was built with INGOT_WITH_CUDA off");
}
