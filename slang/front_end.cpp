#include "slang/front_end.hpp"

#include "shaders/embedded.hpp"
#include "slang/diagnostics.hpp"
#include "slang/entry_point.hpp"
#include "support/failure.hpp"

#include <array>

namespace ingot {
namespace {

/// Every session has the first two targets, for their layouts.
enum TargetIndex : std::uint8_t { spirv_index, cuda_index, wgsl_index };

/// Notes on what Ingot itself does or undoes: parameters taken as uniform, a profile raised, `main` renamed, and
/// buffers moved out of a uniform block.
constexpr const char* muted_warnings = "38040,41012,40100,31106,31107";

/// One Slang session over the user's options, with the diagnostics that it has given.
class Session {
public:
    Session(SourceFiles& files, const ShaderOptions& shader, Target target, FloatMode float_mode) {
        slang::IGlobalSession& global = *slang_compiler().session;
        std::array<slang::TargetDesc, 3> targets;
        targets[spirv_index].format = SLANG_SPIRV;
        targets[spirv_index].profile = global.findProfile("spirv_1_5");
        targets[spirv_index].forceGLSLScalarBufferLayout = true;
        targets[cuda_index].format = SLANG_CUDA_SOURCE;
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
        std::array<slang::CompilerOptionEntry, 2> options{};
        options[0] = {slang::CompilerOptionName::Optimization,
                      {.intValue0 = static_cast<std::int32_t>(shader.optimization)}};
        options[1] = {slang::CompilerOptionName::DisableWarnings,
                      {.kind = slang::CompilerOptionValueKind::String, .stringValue0 = muted_warnings}};

        slang::SessionDesc desc;
        desc.targets = targets.data();
        desc.targetCount = target == Target::wgsl ? 3 : 2;
        desc.defaultMatrixLayoutMode = SLANG_MATRIX_LAYOUT_ROW_MAJOR;
        desc.searchPaths = search_paths.data();
        desc.searchPathCount = static_cast<SlangInt>(search_paths.size());
        desc.preprocessorMacros = macros.data();
        desc.preprocessorMacroCount = static_cast<SlangInt>(macros.size());
        desc.fileSystem = &files;
        desc.compilerOptionEntries = options.data();
        desc.compilerOptionEntryCount = options.size();
        check(SLANG_SUCCEEDED(global.createSession(desc, session_.out())));
    }

    slang::IModule& load(const char* name, const std::string& path, const std::string& source) {
        slang::IModule* module = session_->loadModuleFromSourceString(name, path.c_str(), source.c_str(), said_.out());
        check(module != nullptr);
        return *module;
    }

    SlangPtr<slang::IEntryPoint> entry_point(slang::IModule& module, const std::string& name) {
        SlangPtr<slang::IEntryPoint> entry;
        check(SLANG_SUCCEEDED(
            module.findAndCheckEntryPoint(name.c_str(), SLANG_STAGE_COMPUTE, entry.out(), said_.out())));
        return entry;
    }

    SlangPtr<slang::IComponentType> link(slang::IModule& module, slang::IEntryPoint& entry) {
        const std::array<slang::IComponentType*, 2> parts{&module, &entry};
        SlangPtr<slang::IComponentType> composite;
        check(SLANG_SUCCEEDED(
            session_->createCompositeComponentType(parts.data(), parts.size(), composite.out(), said_.out())));
        SlangPtr<slang::IComponentType> program;
        check(SLANG_SUCCEEDED(composite->link(program.out(), said_.out())));
        return program;
    }

    slang::ProgramLayout* layout(slang::IComponentType& program, TargetIndex target) {
        slang::ProgramLayout* layout = program.getLayout(target, said_.out());
        check(layout != nullptr);
        return layout;
    }

    std::string code(slang::IComponentType& program, TargetIndex target) {
        SlangPtr<ISlangBlob> code;
        check(SLANG_SUCCEEDED(program.getEntryPointCode(0, target, code.out(), said_.out())));
        return std::string(text_of(code));
    }

    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    static SlangFloatingPointMode slang_float_mode(FloatMode mode) {
        switch (mode) {
            case FloatMode::unfused: return SLANG_FLOATING_POINT_MODE_PRECISE;
            case FloatMode::fast: return SLANG_FLOATING_POINT_MODE_FAST;
            default: return SLANG_FLOATING_POINT_MODE_DEFAULT;
        }
    }

    /// Takes the last call's diagnostics as an error or a warning.
    void check(bool succeeded) {
        std::string said = tidy_diagnostics(text_of(said_));
        said_.out();
        if (!succeeded) {
            throw Failure(compile_error(said));
        }
        if (!said.empty()) {
            warnings_.push_back(std::move(said));
        }
    }

    SlangPtr<slang::ISession> session_;
    SlangPtr<ISlangBlob> said_;
    std::vector<std::string> warnings_;
};

/// Compiles Ingot's own modules once, in a session that the user's defines cannot reach.
std::map<std::string, std::string> compile_library(bool checked) {
    std::map<std::string, std::string> modules;
    Dependencies none;
    SourceFiles files(nullptr, none);
    Session session(files, {.defines = {{checked ? "INGOT_CHECKED" : "INGOT_UNCHECKED", "1"}}}, Target::spirv,
                    FloatMode::standard);
    for (const char* name : library_modules) {
        const std::string path = fmt::format("{}.slang", name);
        SlangPtr<ISlangBlob> blob;
        session.load(name, path, std::string(embedded_shader(path).value_or(""))).serialize(blob.out());
        modules[path + "-module"] = text_of(blob);
    }
    return modules;
}

void generate(Session& session, slang::IModule& module, const std::string& entry_name, Target target,
              const std::vector<std::string>& parameter_names, SlangOutput& output) {
    const auto entry = session.entry_point(module, entry_name);
    const auto program = session.link(module, *entry.get());
    const Both<slang::ProgramLayout> layouts{session.layout(*program.get(), spirv_index),
                                             session.layout(*program.get(), cuda_index)};
    const bool is_cuda = target != Target::spirv && target != Target::wgsl;
    output.interface = reflect_interface(layouts, is_cuda ? Layout::cuda : Layout::scalar, parameter_names);
    output.interface.reflection.group_size = group_size_of(*layouts.scalar->getEntryPointByIndex(0));
    const TargetIndex other = target == Target::wgsl ? wgsl_index : spirv_index;
    output.code = session.code(*program.get(), is_cuda ? cuda_index : other);
    output.symbol = entry_name;
    for (SlangUInt i = 0; i < layouts.scalar->getHashedStringCount(); ++i) {
        std::size_t size = 0;
        const char* text = layouts.scalar->getHashedString(i, &size);
        output.print_formats.emplace_back(spComputeStringHash(text, size), std::string(text, size));
    }
    output.warnings = session.warnings();
}

SlangOutput compile(SourceFiles& files, const ShaderDesc& shader, Target target, const PipelineOptions& options) {
    constexpr const char* module_name = "ingot_user_module";
    const std::string path = shader.path.string();
    Session session(files, shader.options, target, options.float_mode);
    slang::IModule& module = session.load(module_name, path, shader.source + "\n");
    const EntryPoint entry = choose_entry_point(module, options.entry, path);

    SlangOutput output;
    if (entry.typed == nullptr) {
        generate(session, module, entry.name, target, {}, output);
    } else {
        const auto checked = session.entry_point(module, entry.name);
        const WrappedEntryPoint wrapped = wrap_entry_point(
            shader.source, *entry.typed, *session.layout(*checked.get(), spirv_index)->getEntryPointByIndex(0));
        Session second(files, shader.options, target, options.float_mode);
        generate(second, second.load(module_name, path, wrapped.source), WrappedEntryPoint::name, target,
                 wrapped.parameter_names, output);
    }
    output.interface.reflection.entry = entry.name;
    return output;
}

}  // namespace

SlangOutput run_slang(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options,
                      Dependencies& dependencies) {
    const std::scoped_lock lock(slang_compiler().mutex);
    // Never destroyed, like the compiler.
    static auto* const libraries = new std::array<std::map<std::string, std::string>, 2>;
    std::map<std::string, std::string>& modules = libraries->at(target.checked ? 1 : 0);
    SourceFiles files(&modules, dependencies);
    try {
        return compile(files, shader, target.format, options);
    } catch (const Failure&) {
        files.throw_refusal();
        if (!files.missed_module()) {
            throw;
        }
    }
    // Only a process whose shaders import the library pays for compiling it.
    modules = compile_library(target.checked);
    SourceFiles again(&modules, dependencies);
    try {
        return compile(again, shader, target.format, options);
    } catch (const Failure&) {
        again.throw_refusal();
        throw;
    }
}

}  // namespace ingot
