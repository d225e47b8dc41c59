#include "slang/front/front_end.hpp"

#include "shaders/embedded.hpp"
#include "slang/front/constants.hpp"
#include "slang/front/entry_attributes.hpp"
#include "slang/front/entry_point.hpp"
#include "slang/front/keywords.hpp"
#include "slang/front/session.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Compiles Ingot's own modules, in a session that the user's defines cannot reach.
std::map<std::string, std::string> compile_library(slang::IGlobalSession& global, DataLayout layout) {
    std::map<std::string, std::string> modules;
    Dependencies none;
    SourceFiles files(nullptr, none);
    const ShaderOptions options{.defines = {{"INGOT_STD430", layout == DataLayout::std430 ? "1" : "0"}}};
    Session session(global, files, options, Target::spirv, FloatMode::standard);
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
    bool is_glsl = false;
    /// Whether a shader that has a byte buffer gets no code, because `use_byte_layout` will make it.
    bool spares_byte_buffers = false;
};

void generate(Session& session, slang::IModule& module, const std::string& entry_name, const ShaderOptions& shader,
              const Request& request, const std::vector<std::string>& parameter_names, SlangOutput& output) {
    const auto entry = session.entry_point(module, entry_name);
    std::vector<slang::IComponentType*> parts{&module, entry.get()};
    const LinkTimeConstants link_time = link_time_constants(session.native(), shader.constants);
    if (!link_time.source.empty()) {
        parts.push_back(&session.load("ingot_constants", "ingot_constants.slang", link_time.source));
    }
    const auto program = session.link(parts);
    slang::ProgramLayout& layout = session.layout(*program.get());
    output.interface = reflect_interface(layout, parameter_names, shader.layout);
    output.interface.reflection.group_size = group_size_of(*layout.getEntryPointByIndex(0));
    output.constants = specialization_values(output.interface.constants, link_time, shader.constants);
    const bool is_spared = request.spares_byte_buffers && has_byte_buffer(output);
    Result<std::string> code = guarded([&] {
        return is_spared ? ""
                         : session.code(*program.get(),
                                        request.target == Target::wgsl ? Session::wgsl_index : Session::spirv_index);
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
    std::string source = request.is_glsl ? with_main_marked(shader.source) : shader.source;
    if (files.only_entry_point) {
        source = without_other_entry_points(source, *files.only_entry_point);
    }
    // Slang takes a file such as "blur.comp" for GLSL, whose operators differ, even if it has no #version line.
    const std::string extension = shader.path.extension().string();
    const bool seems_glsl = !request.is_glsl && (extension == ".comp" || extension == ".glsl");
    const auto load = [&](Session& into, const std::string& text) -> slang::IModule& {
        return seems_glsl ? into.load(module_name, path + ".slang", fmt::format("#line 1 {:?}\n{}", path, text))
                          : into.load(module_name, path, text);
    };
    const auto start = [&] {
        return Session(slang_session(request.is_glsl), files, shader.options, request.target,
                       request.options.float_mode, is_lenient);
    };
    Session session = start();
    slang::IModule& module = load(session, source + "\n");
    const EntryPoint entry = choose_entry_point(module, request.options.entry, path);

    if (request.options.backward &&
        (entry.typed == nullptr || entry.typed->findModifier(slang::Modifier::Differentiable) == nullptr)) {
        fail(ErrorCode::invalid_argument,
             "{}: \"{}\" has no backward derivative; it needs both [ingot_compute] and [Differentiable]", path,
             entry.name);
    }

    SlangOutput output;
    if (entry.typed == nullptr) {
        generate(session, module, entry.name, shader.options, request, {}, output);
    } else {
        const auto checked = session.entry_point(module, entry.name);
        const WrappedEntryPoint wrapped =
            wrap_entry_point(source, *entry.typed, *session.layout(*checked.get()).getEntryPointByIndex(0),
                             !shader.options.constants.empty(), request.options.backward);
        Session second = start();
        generate(second, load(second, wrapped.source), WrappedEntryPoint::name, shader.options, request,
                 wrapped.parameter_names, output);
    }
    output.interface.reflection.entry = entry.name;
    return output;
}

SlangOutput compile(SourceFiles& files, const ShaderDesc& shader, const Request& request) {
    Result<SlangOutput> output = guarded([&] { return compile_as(files, shader, request, false); });
    const bool may_be_a_sibling =
        !output && output.error().code != ErrorCode::invalid_argument && !files.missed_module();
    if (may_be_a_sibling && !files.only_entry_point) {
        files.only_entry_point = request.options.entry;
        return compile(files, shader, request);
    }
    const bool chooses_texture = !output && output.error().message.find("error[E56004]") != std::string::npos;
    return chooses_texture ? compile_as(files, shader, request, true) : unwrap(std::move(output));
}

/// Gives methods the names of their replacements in a file of shaders/builtins.
ShaderDesc with_methods(ShaderDesc shader, std::initializer_list<const char*> methods) {
    for (const char* method : methods) {
        shader.options.defines.push_back({method, fmt::format("ingot_{}", method)});
    }
    return shader;
}

/// Compiles the shader again, with the methods of shaders/builtins/byte_buffers.slang.
void use_byte_layout(SourceFiles& files, const ShaderDesc& shader, const Request& request, SlangOutput& output) {
    add_builtins(slang_session(request.is_glsl), "byte_buffers");
    Result<SlangOutput> renamed = guarded([&] {
        return compile(files, with_methods(shader, {"Load", "LoadAligned", "Store", "StoreAligned"}), request);
    });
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

/// Slang gives the largest `int` as the length of the array that ends a GLSL block, and folds it into other constants,
/// so that its code does not show which array was measured.
void refuse_open_lengths(const SlangOutput& output, const std::set<std::string_view>& keywords) {
    if (output.interface.has_open_block && keywords.contains(".length()")) {
        fail(ErrorCode::unsupported,
             "the length() method is not available in a shader with a buffer block that ends in an array of no size; "
             "pass the length as a value");
    }
}

/// One attempt, with those of Ingot's modules and built-ins that are ready, and with the keywords that are known of the
/// shader's files. Nothing if the shader needed more.
std::optional<SlangOutput> attempt(const ShaderDesc& given, Target target, const PipelineOptions& options,
                                   std::set<std::string_view>& keywords, Dependencies& dependencies) {
    static std::map<std::pair<bool, DataLayout>, std::map<std::string, std::string>> libraries;
    const bool is_glsl = keywords.contains("#version");
    slang::IGlobalSession& global = slang_session(is_glsl);
    std::map<std::string, std::string>& modules = libraries[{is_glsl, given.options.layout}];
    SourceFiles files(&modules, dependencies);
    const auto has_counters = [&] {
        return target != Target::wgsl &&
               (keywords.contains("IncrementCounter") || keywords.contains("DecrementCounter"));
    };
    const auto add_needed_builtins = [&] {
        const bool overrides = keywords.contains("countbits") || keywords.contains("fmod");
        const bool added = overrides && add_builtins(global, "overrides");
        return (has_counters() && add_builtins(global, "counters")) || added;
    };
    add_needed_builtins();
    const bool had_counters = has_counters();
    const ShaderDesc shader = had_counters ? with_methods(given, {"IncrementCounter", "DecrementCounter"}) : given;
    // Slang lays out only structs and bools otherwise than C++ does.
    const auto may_need_byte_layout = [&] {
        return target != Target::wgsl && shader.options.layout == DataLayout::c &&
               (keywords.contains("struct") || keywords.contains("bool"));
    };
    Result<SlangOutput> compiled =
        guarded([&] { return compile(files, shader, {target, options, is_glsl, may_need_byte_layout()}); });
    keywords.merge(files.keywords);
    if (!compiled) {
        files.throw_refusal();
    }
    if (!compiled && files.missed_module()) {
        // Only a process whose shaders import the library pays for compiling it.
        modules = compile_library(global, shader.options.layout);
        return std::nullopt;
    }
    if (!compiled && compiled.error().message.find("error[E38201]") != std::string::npos) {
        keywords.insert("#version");  // It imports the GLSL module.
    }
    if (add_needed_builtins() || has_counters() != had_counters || keywords.contains("#version") != is_glsl) {
        return std::nullopt;
    }
    if (!compiled) {
        throw Failure(blame_cuda_text(compiled.error(), keywords));
    }
    files.check_imports(shader.path, shader.source);
    SlangOutput output = std::move(compiled).value();
    if (may_need_byte_layout() && has_byte_buffer(output)) {
        use_byte_layout(files, shader, {target, options, is_glsl}, output);
    }
    refuse_open_lengths(output, keywords);
    output.is_precise = keywords.contains("precise");
    return output;
}

}  // namespace

SlangOutput run_slang(const ShaderDesc& shader, Target target, const PipelineOptions& options,
                      Dependencies& dependencies) {
    std::set<std::string_view> keywords = keywords_in(shader.source);
    std::map<std::string_view, std::string_view> values;
    for (const Define& define : shader.options.defines) {
        if (values.emplace(define.name, define.value).first->second != define.value) {
            fail(ErrorCode::invalid_argument, "the define \"{}\" is given twice, with different values", define.name);
        }
        keywords.merge(keywords_in(define.value));
    }
    std::optional<SlangOutput> output;
    while (!output) {
        output = attempt(shader, target, options, keywords, dependencies);
    }
    return std::move(*output);
}

}  // namespace ingot
