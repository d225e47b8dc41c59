#include "slang/front/session.hpp"

#include "slang/front/diagnostics.hpp"
#include "support/failure.hpp"

#include <array>

namespace ingot {
namespace {

/// Notes on what Ingot itself does or undoes: parameters taken as uniform, a profile raised, `main` renamed, buffers
/// moved out of a uniform block, and registers and bindings, which have no effect.
constexpr const char* muted_warnings = "38040,41012,40100,31106,31107,39001,39013,39029";

SlangFloatingPointMode slang_float_mode(FloatMode mode) {
    switch (mode) {
        case FloatMode::unfused: return SLANG_FLOATING_POINT_MODE_PRECISE;
        case FloatMode::fast: return SLANG_FLOATING_POINT_MODE_FAST;
        default: return SLANG_FLOATING_POINT_MODE_DEFAULT;
    }
}

}  // namespace

Session::Session(slang::IGlobalSession& global, SourceFiles& files, const ShaderOptions& shader, Target target,
                 FloatMode float_mode, bool is_lenient) {
    std::array<slang::CompilerOptionEntry, 3> for_spirv{{
        {slang::CompilerOptionName::ForceCLayout, {.intValue0 = shader.layout == DataLayout::c ? 1 : 0}},
        {slang::CompilerOptionName::DebugInformation, {.intValue0 = SLANG_DEBUG_INFO_LEVEL_MINIMAL}},
        {slang::CompilerOptionName::Optimization, {.intValue0 = SLANG_OPTIMIZATION_LEVEL_NONE}},
    }};
    std::array<slang::TargetDesc, 2> targets;
    targets[spirv_index].format = SLANG_SPIRV;
    targets[spirv_index].profile = global.findProfile("spirv_1_5");
    targets[wgsl_index].format = SLANG_WGSL;
    for (slang::TargetDesc& each : targets) {
        each.floatingPointMode = slang_float_mode(float_mode);
    }

    std::vector<const char*> search_paths;
    search_paths.reserve(shader.search_paths.size());
    for (const std::filesystem::path& path : shader.search_paths) {
        search_paths.push_back(path.c_str());
    }
    std::vector<slang::PreprocessorMacroDesc> macros;
    macros.reserve(shader.defines.size());
    for (const Define& define : shader.defines) {
        macros.push_back({define.name.c_str(), define.value.c_str()});
    }
    std::vector<slang::CompilerOptionEntry> options{
        {slang::CompilerOptionName::DisableWarnings,
         {.kind = slang::CompilerOptionValueKind::String, .stringValue0 = muted_warnings}}};
    if (target == Target::wgsl) {
        options.push_back(
            {slang::CompilerOptionName::Optimization, {.intValue0 = static_cast<std::int32_t>(shader.optimization)}});
        targets[spirv_index].compilerOptionEntries = for_spirv.data();
        targets[spirv_index].compilerOptionEntryCount = 1;
    } else {
        options.insert(options.end(), for_spirv.begin(), for_spirv.end());
        options.push_back({slang::CompilerOptionName::MinimumSlangOptimization, {.intValue0 = is_lenient ? 1 : 0}});
    }

    slang::SessionDesc desc;
    desc.targets = targets.data();
    desc.targetCount = target == Target::wgsl ? 2 : 1;
    desc.defaultMatrixLayoutMode =
        shader.matrix_layout == MatrixLayout::row ? SLANG_MATRIX_LAYOUT_ROW_MAJOR : SLANG_MATRIX_LAYOUT_COLUMN_MAJOR;
    desc.searchPaths = search_paths.data();
    desc.searchPathCount = static_cast<SlangInt>(search_paths.size());
    desc.preprocessorMacros = macros.data();
    desc.preprocessorMacroCount = static_cast<SlangInt>(macros.size());
    desc.fileSystem = &files;
    desc.compilerOptionEntries = options.data();
    desc.compilerOptionEntryCount = static_cast<std::uint32_t>(options.size());
    check(SLANG_SUCCEEDED(global.createSession(desc, session_.out())));
}

slang::IModule& Session::load(const char* name, const std::string& path, const std::string& source) {
    slang::IModule* module = session_->loadModuleFromSourceString(name, path.c_str(), source.c_str(), said_.out());
    check(module != nullptr);
    return *module;
}

SlangPtr<slang::IEntryPoint> Session::entry_point(slang::IModule& module, const std::string& name) {
    SlangPtr<slang::IEntryPoint> entry;
    check(SLANG_SUCCEEDED(module.findAndCheckEntryPoint(name.c_str(), SLANG_STAGE_COMPUTE, entry.out(), said_.out())));
    return entry;
}

SlangPtr<slang::IComponentType> Session::link(const std::vector<slang::IComponentType*>& parts) {
    SlangPtr<slang::IComponentType> composite;
    check(SLANG_SUCCEEDED(
        session_->createCompositeComponentType(parts.data(), std::ssize(parts), composite.out(), said_.out())));
    SlangPtr<slang::IComponentType> program;
    check(SLANG_SUCCEEDED(composite->link(program.out(), said_.out())));
    return program;
}

slang::ProgramLayout& Session::layout(slang::IComponentType& program) {
    slang::ProgramLayout* layout = program.getLayout(spirv_index, said_.out());
    check(layout != nullptr);
    return *layout;
}

std::string Session::code(slang::IComponentType& program, TargetIndex target) {
    SlangPtr<ISlangBlob> code;
    check(SLANG_SUCCEEDED(program.getEntryPointCode(0, target, code.out(), said_.out())));
    return std::string(text_of(code));
}

void Session::check(bool succeeded) {
    std::string said = tidy_diagnostics(text_of(said_));
    said_.out();
    if (!succeeded) {
        throw Failure(compile_error(said));
    }
    if (!said.empty()) {
        warnings_.push_back(std::move(said));
    }
}

}  // namespace ingot
