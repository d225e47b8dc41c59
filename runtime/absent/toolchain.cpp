#include "slang/toolchain.hpp"

#include "support/failure.hpp"

namespace ingot {
namespace {

[[noreturn]] void refuse_to_compile() { fail(ErrorCode::unavailable, "Ingot was built with INGOT_WITH_COMPILER off"); }

}  // namespace

bool has_toolchain() { return false; }

void require_nvrtc(const CompileTarget& /*target*/) { refuse_to_compile(); }

CompiledShader run_toolchain(CompileJob /*job*/, Dependencies& /*dependencies*/) { refuse_to_compile(); }

}  // namespace ingot
