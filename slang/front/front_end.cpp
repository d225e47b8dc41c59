#include "slang/front/front_end.hpp"

#include "shaders/embedded.hpp"
#include "slang/front/diagnostics.hpp"
#include "slang/front/entry_point.hpp"
#include "slang/front/file_system.hpp"
#include "slang/front/keywords.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <array>

namespace ingot {
namespace {

/// Every session has the first target, for its layout.
enum TargetIndex : std::uint8_t { spirv_index, wgsl_index };

/// Notes on what Ingot itself does or undoes: parameters taken as uniform, a profile raised, `main` renamed, and
/// buffers moved out of a uniform block.
constexpr const char* muted_warnings = "38040,41012,40100,31106,31107";

/// One Slang session over the user's options, with the diagnostics that it has given.
class Session {
public:
    Session(SourceFiles& files, const ShaderOptions& shader, Target target, FloatMode float_mode,
            bool is_lenient = false) {
        slang::IGlobalSession& global = slang_session();
        std::array<slang::CompilerOptionEntry, 3> for_spirv{{
            {slang::CompilerOptionName::ForceCLayout, {.intValue0 = 1}},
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
            options.push_back({slang::CompilerOptionName::Optimization,
                               {.intValue0 = static_cast<std::int32_t>(shader.optimization)}});
            targets[spirv_index].compilerOptionEntries = for_spirv.data();
            targets[spirv_index].compilerOptionEntryCount = 1;
        } else {
            options.insert(options.end(), for_spirv.begin(), for_spirv.end());
            // This also leaves out the check that refuses a texture in a local variable.
            options.push_back({slang::CompilerOptionName::MinimumSlangOptimization, {.intValue0 = is_lenient ? 1 : 0}});
        }

        slang::SessionDesc desc;
        desc.targets = targets.data();
        desc.targetCount = target == Target::wgsl ? 2 : 1;
        desc.defaultMatrixLayoutMode = SLANG_MATRIX_LAYOUT_ROW_MAJOR;
        desc.searchPaths = search_paths.data();
        desc.searchPathCount = static_cast<SlangInt>(search_paths.size());
        desc.preprocessorMacros = macros.data();
        desc.preprocessorMacroCount = static_cast<SlangInt>(macros.size());
        desc.fileSystem = &files;
        desc.compilerOptionEntries = options.data();
        desc.compilerOptionEntryCount = static_cast<std::uint32_t>(options.size());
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
std::map<std::string, std::string> compile_library() {
    std::map<std::string, std::string> modules;
    Dependencies none;
    SourceFiles files(nullptr, none);
    Session session(files, {}, Target::spirv, FloatMode::standard);
    for (const char* name : library_modules) {
        const std::string path = fmt::format("{}.slang", name);
        SlangPtr<ISlangBlob> blob;
        session.load(name, path, std::string(embedded_shader(path).value_or(""))).serialize(blob.out());
        modules[path + "-module"] = text_of(blob);
    }
    return modules;
}

bool has_byte_buffer(const SlangOutput& output) {
    return std::ranges::count(output.interface.reflection.parameters, ParameterKind::byte_buffer, &Parameter::kind) !=
           0;
}

/// What one run of Slang is asked for.
struct Request {
    Target target = Target::spirv;
    const PipelineOptions& options;
    /// Whether a shader that has a byte buffer gets no code, because `use_byte_layout` will make it.
    bool spares_byte_buffers = false;
};

void generate(Session& session, slang::IModule& module, const std::string& entry_name, const Request& request,
              const std::vector<std::string>& parameter_names, SlangOutput& output) {
    const auto entry = session.entry_point(module, entry_name);
    const auto program = session.link(module, *entry.get());
    slang::ProgramLayout& layout = *session.layout(*program.get(), spirv_index);
    output.interface = reflect_interface(layout, parameter_names);
    output.interface.reflection.group_size = group_size_of(*layout.getEntryPointByIndex(0));
    const bool is_spared = request.spares_byte_buffers && has_byte_buffer(output);
    Result<std::string> code = guarded([&] {
        return is_spared ? "" : session.code(*program.get(), request.target == Target::wgsl ? wgsl_index : spirv_index);
    });
    if (!code && !output.interface.block_of_block.empty() && code.error().message.find("E9999") != std::string::npos) {
        fail(ErrorCode::unsupported,
             "parameter \"{}\" is a block directly inside a block, which Slang cannot compile; put a struct between "
             "them",
             output.interface.block_of_block);
    }
    output.code = unwrap(std::move(code));
    output.symbol = entry_name;
    for (SlangUInt i = 0; i < layout.getHashedStringCount(); ++i) {
        std::size_t size = 0;
        const char* text = layout.getHashedString(i, &size);
        output.print_formats.emplace_back(spComputeStringHash(text, size), std::string(text, size));
    }
    output.warnings = session.warnings();
}

SlangOutput compile_as(SourceFiles& files, const ShaderDesc& shader, const Request& request, bool is_lenient) {
    constexpr const char* module_name = "ingot_user_module";
    const std::string path = shader.path.string();
    Session session(files, shader.options, request.target, request.options.float_mode, is_lenient);
    slang::IModule& module = session.load(module_name, path, shader.source + "\n");
    const EntryPoint entry = choose_entry_point(module, request.options.entry, path);

    SlangOutput output;
    if (entry.typed == nullptr) {
        generate(session, module, entry.name, request, {}, output);
    } else {
        const auto checked = session.entry_point(module, entry.name);
        const WrappedEntryPoint wrapped = wrap_entry_point(
            shader.source, *entry.typed, *session.layout(*checked.get(), spirv_index)->getEntryPointByIndex(0));
        Session second(files, shader.options, request.target, request.options.float_mode, is_lenient);
        generate(second, second.load(module_name, path, wrapped.source), WrappedEntryPoint::name, request,
                 wrapped.parameter_names, output);
    }
    output.interface.reflection.entry = entry.name;
    return output;
}

SlangOutput compile(SourceFiles& files, const ShaderDesc& shader, const Request& request) {
    Result<SlangOutput> output = guarded([&] { return compile_as(files, shader, request, false); });
    const bool chooses_texture = !output && output.error().message.find("error[E56004]") != std::string::npos;
    return chooses_texture ? compile_as(files, shader, request, true) : unwrap(std::move(output));
}

/// Compiles the shader again, with the methods of shaders/builtins/byte_buffers.slang.
void use_byte_layout(SourceFiles& files, const ShaderDesc& shader, const PipelineOptions& options,
                     SlangOutput& output) {
    add_builtins("byte_buffers");
    ShaderDesc with_macros = shader;
    for (const char* method : {"Load", "LoadAligned", "Store", "StoreAligned"}) {
        with_macros.options.defines.push_back({method, fmt::format("ingot_{}", method)});
    }
    const Request request{Target::spirv, options};
    Result<SlangOutput> renamed = guarded([&] { return compile(files, with_macros, request); });
    if (!renamed) {
        compile(files, shader, request);  // This throws if the fault is in the shader itself.
        fail(ErrorCode::unsupported,
             "this form of Load or Store is not available in a shader that has a byte-addressed buffer and a struct or "
             "a bool; use a structured buffer instead. Slang says:\n{}",
             renamed.error().message);
    }
    output.code = std::move(renamed.value().code);
    output.warnings = std::move(renamed.value().warnings);
}

/// One attempt, with those of Ingot's modules and built-ins that are ready. Nothing if the shader needed more.
std::optional<SlangOutput> attempt(const ShaderDesc& shader, Target target, const PipelineOptions& options,
                                   Dependencies& dependencies) {
    static std::map<std::string, std::string> modules;
    SourceFiles files(&modules, dependencies);
    std::set<std::string_view>& keywords = files.keywords;
    keywords = keywords_in(shader.source);
    for (const Define& define : shader.options.defines) {
        keywords.merge(keywords_in(define.value));
    }
    const auto add_overrides = [&] {
        return (keywords.contains("countbits") || keywords.contains("fmod")) && add_builtins("overrides");
    };
    add_overrides();
    // Slang lays out only structs and bools otherwise than C++ does.
    const auto may_need_byte_layout = [&] {
        return target != Target::wgsl && (keywords.contains("struct") || keywords.contains("bool"));
    };
    Result<SlangOutput> compiled =
        guarded([&] { return compile(files, shader, {target, options, may_need_byte_layout()}); });
    if (!compiled) {
        files.throw_refusal();
        if (!files.missed_module()) {
            throw Failure(blame_cuda_text(compiled.error(), keywords));
        }
        // Only a process whose shaders import the library pays for compiling it.
        modules = compile_library();
    }
    if (!compiled || add_overrides()) {
        return std::nullopt;
    }
    files.check_imports(shader.path, shader.source);
    SlangOutput output = std::move(compiled).value();
    if (may_need_byte_layout() && has_byte_buffer(output)) {
        use_byte_layout(files, shader, options, output);
    }
    output.is_precise = keywords.contains("precise");
    return output;
}

}  // namespace

SlangOutput run_slang(const ShaderDesc& shader, Target target, const PipelineOptions& options,
                      Dependencies& dependencies) {
    std::optional<SlangOutput> output;
    while (!output) {
        output = attempt(shader, target, options, dependencies);
    }
    return std::move(*output);
}

}  // namespace ingot
