#include "bench/compilers.hpp"

#include "bench/process.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <nvrtc.h>

#include <array>
#include <vector>

namespace ingot::bench {
namespace {

namespace fs = std::filesystem;

fs::path installed_compilers() { return own_path().parent_path().parent_path() / INGOT_LIBRARY_FOLDER / "ingot"; }

fs::path find_nvrtc() {
    std::vector<fs::path> folders{installed_compilers(), INGOT_NVRTC_FOLDER};
    for (const fs::path& root : os::cuda_toolkit_roots()) {
        folders.insert(folders.end(), {root / "lib64", root / "lib"});
    }
    return os::find_library("INGOT_NVRTC_LIBRARY", std::array<std::string, 2>{"libnvrtc.so.13", "libnvrtc.so.12"},
                            folders);
}

#define BENCH_NVRTC_FUNCTION(name) decltype(&::name) name = library.get<decltype(::name)>(#name)

struct Nvrtc {
    fs::path path = find_nvrtc();
    os::Library library{path};
    BENCH_NVRTC_FUNCTION(nvrtcVersion);
    BENCH_NVRTC_FUNCTION(nvrtcGetErrorString);
    BENCH_NVRTC_FUNCTION(nvrtcCreateProgram);
    BENCH_NVRTC_FUNCTION(nvrtcDestroyProgram);
    BENCH_NVRTC_FUNCTION(nvrtcCompileProgram);
    BENCH_NVRTC_FUNCTION(nvrtcGetProgramLogSize);
    BENCH_NVRTC_FUNCTION(nvrtcGetProgramLog);
    BENCH_NVRTC_FUNCTION(nvrtcGetCUBINSize);
    BENCH_NVRTC_FUNCTION(nvrtcGetCUBIN);

    Nvrtc() {
        int major = 0;
        int minor = 0;
        check(nvrtcVersion(&major, &minor));
        // NVRTC asks for this library by name alone, so outside the system's search path it must be loaded already.
        const fs::path builtins = path.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
        if (fs::exists(builtins)) {
            const os::Library loaded(builtins);
        }
    }

    void check(nvrtcResult result) const {
        if (result != NVRTC_SUCCESS) {
            fail(ErrorCode::compile_failed, "NVRTC failed with {}", nvrtcGetErrorString(result));
        }
    }
};

const Nvrtc& nvrtc() {
    static const Nvrtc api;
    return api;
}

std::string text_of(const SlangObject<ISlangBlob>& blob) {
    return blob ? std::string(static_cast<const char*>(blob->getBufferPointer()), blob->getBufferSize()) : "";
}

/// Owns what `call(object, diagnostics)` makes, and throws the diagnostics if it fails.
template <class T, class Call>
SlangObject<T> slang_make(const char* step, const Call& call) {
    T* made = nullptr;
    ISlangBlob* said = nullptr;
    const SlangResult result = call(&made, &said);
    SlangObject<T> object(made);
    const SlangObject<ISlangBlob> diagnostics(said);
    if (SLANG_FAILED(result) || !object) {
        fail(ErrorCode::compile_failed, "Slang could not {}: {}", step, text_of(diagnostics));
    }
    return object;
}

}  // namespace

std::string compile_cubin(const std::string& source, int architecture, FloatMode float_mode) {
    const Nvrtc& api = nvrtc();
    nvrtcProgram program = nullptr;
    api.check(api.nvrtcCreateProgram(&program, source.c_str(), "baseline.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(&program, api.nvrtcDestroyProgram);

    const std::string target = fmt::format("-arch=sm_{}", architecture);
    std::vector options{target.c_str()};
    if (float_mode != FloatMode::standard) {
        options.push_back(float_mode == FloatMode::fast ? "--use_fast_math" : "--fmad=false");
    }
    std::size_t size = 0;
    if (api.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) != NVRTC_SUCCESS) {
        api.check(api.nvrtcGetProgramLogSize(program, &size));
        std::string log(size, '\0');
        api.check(api.nvrtcGetProgramLog(program, log.data()));
        fail(ErrorCode::compile_failed, "NVRTC refused a kernel: {}", log.c_str());
    }
    api.check(api.nvrtcGetCUBINSize(program, &size));
    std::string cubin(size, '\0');
    api.check(api.nvrtcGetCUBIN(program, cubin.data()));
    return cubin;
}

SlangPtx::SlangPtx() {
    const os::Library library(os::find_library("INGOT_SLANG_LIBRARY", std::array<std::string, 1>{INGOT_SLANG_FILE_NAME},
                                               {installed_compilers(), INGOT_SLANG_FOLDER}));
    global_ = slang_make<slang::IGlobalSession>("start", [&](auto** made, auto** /*said*/) {
        const SlangGlobalSessionDesc desc;
        return library.get<decltype(slang_createGlobalSession2)>("slang_createGlobalSession2")(&desc, made);
    });
    global_->setDownstreamCompilerPath(SLANG_PASS_THROUGH_NVRTC, nvrtc().path.c_str());

    slang::TargetDesc target;
    target.format = SLANG_PTX;
    slang::SessionDesc desc;
    desc.targets = &target;
    desc.targetCount = 1;
    session_ = slang_make<slang::ISession>(
        "create a session", [&](auto** made, auto** /*said*/) { return global_->createSession(desc, made); });
}

std::string SlangPtx::compile(const std::string& source, const char* entry) {
    // A session keeps its modules by name.
    const std::string name = fmt::format("shader{}", modules_++);
    const auto module = slang_make<slang::IModule>("load the source", [&](auto** made, auto** said) {
        *made = session_->loadModuleFromSourceString(name.c_str(), (name + ".slang").c_str(), source.c_str(), said);
        if (*made != nullptr) {
            (*made)->addRef();  // The session only lends it.
        }
        return SLANG_OK;
    });
    const auto entry_point = slang_make<slang::IEntryPoint>("find the entry point", [&](auto** made, auto** /*said*/) {
        return module->findEntryPointByName(entry, made);
    });
    const auto program = slang_make<slang::IComponentType>("compose", [&](auto** made, auto** said) {
        const std::array<slang::IComponentType*, 2> parts{module.get(), entry_point.get()};
        return session_->createCompositeComponentType(parts.data(), std::ssize(parts), made, said);
    });
    const auto linked =
        slang_make<slang::IComponentType>("link", [&](auto** made, auto** said) { return program->link(made, said); });
    return text_of(slang_make<ISlangBlob>(
        "write PTX", [&](auto** made, auto** said) { return linked->getEntryPointCode(0, 0, made, said); }));
}

}  // namespace ingot::bench
