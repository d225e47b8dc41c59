#include "slang/nvrtc/nvrtc.hpp"

#include "support/failure.hpp"
#include "support/os.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <map>
#include <memory>

namespace ingot {
namespace {

namespace fs = std::filesystem;

#define INGOT_NVRTC_FUNCTION(name) decltype(&::name) name = library.get<decltype(::name)>(#name)

struct Nvrtc {
    os::Library library;
    INGOT_NVRTC_FUNCTION(nvrtcVersion);
    INGOT_NVRTC_FUNCTION(nvrtcGetErrorString);
    INGOT_NVRTC_FUNCTION(nvrtcGetNumSupportedArchs);
    INGOT_NVRTC_FUNCTION(nvrtcGetSupportedArchs);
    INGOT_NVRTC_FUNCTION(nvrtcCreateProgram);
    INGOT_NVRTC_FUNCTION(nvrtcDestroyProgram);
    INGOT_NVRTC_FUNCTION(nvrtcCompileProgram);
    INGOT_NVRTC_FUNCTION(nvrtcGetProgramLogSize);
    INGOT_NVRTC_FUNCTION(nvrtcGetProgramLog);
    INGOT_NVRTC_FUNCTION(nvrtcGetPTXSize);
    INGOT_NVRTC_FUNCTION(nvrtcGetPTX);
    INGOT_NVRTC_FUNCTION(nvrtcGetCUBINSize);
    INGOT_NVRTC_FUNCTION(nvrtcGetCUBIN);

    std::vector<int> architectures;
    std::pair<int, int> version;

    void check(nvrtcResult result) const {
        if (result != NVRTC_SUCCESS) {
            fail(ErrorCode::compile_failed, "NVRTC failed: {}", nvrtcGetErrorString(result));
        }
    }

    explicit Nvrtc(const fs::path& path) : library(path) {
        int count = 0;
        check(nvrtcGetNumSupportedArchs(&count));
        architectures.resize(static_cast<std::size_t>(count));
        check(nvrtcGetSupportedArchs(architectures.data()));
        auto& [major, minor] = version;
        check(nvrtcVersion(&major, &minor));
        // NVRTC opens its companion by name alone, which fails outside the system's search path unless it is loaded.
        const fs::path builtins = path.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
        if (std::error_code ignored; fs::exists(builtins, ignored)) {
            const os::Library companion(builtins);
        }
    }
};

}  // namespace

std::vector<std::byte> run_nvrtc(const std::string& source, const CompileJob& job) {
    static std::map<fs::path, Nvrtc> loaded;  // A machine's GPUs may need different versions.
    const Nvrtc& api = loaded.try_emplace(job.nvrtc, job.nvrtc).first->second;
    const CompileTarget& target = job.target;
    const auto wanted = static_cast<int>(target.architecture);
    const auto newer = std::ranges::upper_bound(api.architectures, wanted);
    if (newer == api.architectures.begin()) {
        fail(ErrorCode::unsupported, "{} compiles for sm_{} and later, not for sm_{}", job.nvrtc.string(),
             api.architectures.front(), wanted);
    }
    const int architecture = *(newer - 1);
    const bool cubin = target.format == Target::cubin && architecture == wanted;

    std::vector<std::string> options{fmt::format("-arch={}_{}", cubin ? "sm" : "compute", architecture), "-std=c++17",
                                     "-w"};
    // Outside fast mode the code already has each fused multiply-add that it may have.
    options.emplace_back(job.options.float_mode == FloatMode::fast ? "--use_fast_math" : "--fmad=false");
    if (api.version >= std::pair(12, 4) && source.find("surf2Dread") == std::string::npos) {
        options.emplace_back("-minimal");  // It leaves out texture functions, whose declarations are slow to read.
    }
    if (api.version >= std::pair(12, 9)) {
        options.emplace_back("-no-cache");  // Its own cache would start the driver, and write files.
    }
    std::vector<const char*> arguments(options.size());
    std::ranges::transform(options, arguments.begin(), &std::string::c_str);

    nvrtcProgram program = nullptr;
    api.check(api.nvrtcCreateProgram(&program, source.c_str(), "shader.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(&program, api.nvrtcDestroyProgram);

    std::size_t size = 0;
    const nvrtcResult result = api.nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
    if (result != NVRTC_SUCCESS) {
        api.check(api.nvrtcGetProgramLogSize(program, &size));
        std::string said(size, '\0');
        api.check(api.nvrtcGetProgramLog(program, said.data()));
        fail(ErrorCode::compile_failed,
             "Ingot made code of {} that does not compile, which is a fault in Ingot. NVRTC says:\n{}",
             job.shader.path.string(), said.substr(0, std::min<std::size_t>(said.find('\0'), 2000)));
    }
    api.check((cubin ? api.nvrtcGetCUBINSize : api.nvrtcGetPTXSize)(program, &size));
    std::vector<std::byte> code(size);
    api.check((cubin ? api.nvrtcGetCUBIN : api.nvrtcGetPTX)(program, reinterpret_cast<char*>(code.data())));
    code.resize(cubin ? size : size - 1);
    return code;
}

}  // namespace ingot
