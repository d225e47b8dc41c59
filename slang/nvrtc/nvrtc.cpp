#include "slang/nvrtc.hpp"

#include "slang/cuda_lowering.hpp"
#include "slang/source_files.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <mutex>

namespace ingot {
namespace {

namespace fs = std::filesystem;

const fs::path& nvrtc_path() {
    static const fs::path path = [] {
        std::vector<fs::path> folders{INGOT_NVRTC_FOLDER};
        for (const fs::path& root : os::cuda_toolkit_roots()) {
            folders.insert(folders.end(), {root / "lib64", root / "lib"});
        }
        return os::find_library("INGOT_NVRTC_LIBRARY", std::array<std::string, 2>{"libnvrtc.so.13", "libnvrtc.so.12"},
                                folders);
    }();
    return path;
}

/// The folder with cuda_fp16.h, which belongs with the library.
std::optional<fs::path> header_folder() {
    const fs::path folder = nvrtc_path().parent_path();
    std::error_code ignored;
    for (const fs::path& candidate : {folder / "include", folder / "../include", folder / "../../include"}) {
        if (fs::exists(candidate / "cuda_fp16.h", ignored)) {
            return candidate;
        }
    }
    return std::nullopt;
}

#define INGOT_NVRTC_FUNCTION(name) decltype(&::name) name = library.get<decltype(::name)>(#name)

struct Nvrtc {
    os::Library library{nvrtc_path()};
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
    std::optional<fs::path> headers = header_folder();
    /// Holds precompiled preludes, which only the process that made them can use.
    std::optional<fs::path> precompiled;

    void check(nvrtcResult result) const {
        if (result != NVRTC_SUCCESS) {
            fail(ErrorCode::compile_failed, "NVRTC failed: {}", nvrtcGetErrorString(result));
        }
    }

    Nvrtc() {
        int count = 0;
        check(nvrtcGetNumSupportedArchs(&count));
        architectures.resize(static_cast<std::size_t>(count));
        check(nvrtcGetSupportedArchs(architectures.data()));
        int major = 0;
        int minor = 0;
        check(nvrtcVersion(&major, &minor));
        // NVRTC opens its companion by name alone, which fails outside the system's search path unless it is loaded.
        const fs::path builtins = nvrtc_path().parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
        if (std::error_code ignored; fs::exists(builtins, ignored)) {
            const os::Library companion(builtins);
        }
        if (std::pair(major, minor) >= std::pair(12, 8)) {
            precompiled = os::make_temporary_folder();
        }
    }
};

/// Never destroyed, so that a compile can still be running at exit.
const Nvrtc& nvrtc() {
    static const Nvrtc* const instance = [] {
        const auto* loaded = new Nvrtc;
        std::atexit([] {
            if (std::error_code ignored; const auto& folder = nvrtc().precompiled) {
                fs::remove_all(*folder, ignored);
            }
        });
        return loaded;
    }();
    return *instance;
}

}  // namespace

const std::string& nvrtc_identity() {
    static const std::string identity = os::file_identity(nvrtc_path());
    return identity;
}

std::vector<std::byte> run_nvrtc(const std::string& source, const CompileTarget& target, FloatMode float_mode) {
    const Nvrtc& api = nvrtc();
    const auto wanted = static_cast<int>(target.architecture);
    const auto newer = std::ranges::upper_bound(api.architectures, wanted);
    if (newer == api.architectures.begin()) {
        fail(ErrorCode::unsupported, "{} compiles for sm_{} and later, not for sm_{}", nvrtc_path().string(),
             api.architectures.front(), wanted);
    }
    const int architecture = *(newer - 1);
    const bool cubin = target.format == Target::cubin && architecture == wanted;

    std::vector<std::string> options{fmt::format("-arch={}_{}", cubin ? "sm" : "compute", architecture), "-std=c++17",
                                     "-w"};
    if (float_mode != FloatMode::standard) {
        options.emplace_back(float_mode == FloatMode::fast ? "--use_fast_math" : "--fmad=false");
    }
    if (api.headers) {
        options.push_back("-I" + api.headers->string());
    }
    const std::string prelude = cuda_prelude_for(source);
    if (api.precompiled) {
        // NVRTC takes any precompiled header in the folder that has the right name, whatever its text was.
        const fs::path folder = *api.precompiled / fmt::format("{}-{}-{}-{}", hash_of(prelude), architecture, cubin,
                                                               static_cast<int>(float_mode));
        std::error_code failed;
        fs::create_directory(folder, failed);
        if (!failed) {
            options.insert(options.end(), {"-pch", "--pch-messages=false", "--pch-dir=" + folder.string()});
        }
    }
    std::vector<const char*> arguments(options.size());
    std::ranges::transform(options, arguments.begin(), &std::string::c_str);

    nvrtcProgram program = nullptr;
    const std::string header_name(cuda_prelude_name);
    const std::array header_texts{prelude.c_str()};
    const std::array header_names{header_name.c_str()};
    api.check(
        api.nvrtcCreateProgram(&program, source.c_str(), "shader.cu", 1, header_texts.data(), header_names.data()));
    const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(&program, api.nvrtcDestroyProgram);

    std::size_t size = 0;
    const nvrtcResult result = api.nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data());
    if (result != NVRTC_SUCCESS) {
        api.check(api.nvrtcGetProgramLogSize(program, &size));
        std::string said(size, '\0');
        api.check(api.nvrtcGetProgramLog(program, said.data()));
        if (said.find("CUsurfObject [") != std::string::npos) {
            fail(ErrorCode::unsupported,
                 "on CUDA, a part of a texel cannot be assigned or used atomically; store the whole texel:\n{}",
                 said.substr(0, said.find('\n')));
        }
        fail(ErrorCode::compile_failed, "NVRTC refused the shader ({}):\n{}", api.nvrtcGetErrorString(result),
             said.c_str());
    }
    api.check((cubin ? api.nvrtcGetCUBINSize : api.nvrtcGetPTXSize)(program, &size));
    std::vector<std::byte> code(size);
    api.check((cubin ? api.nvrtcGetCUBIN : api.nvrtcGetPTX)(program, reinterpret_cast<char*>(code.data())));
    code.resize(cubin ? size : size - 1);
    return code;
}

}  // namespace ingot
