#include "cli/arguments.hpp"

#include "cli/failure.hpp"
#include "support/pending_file.hpp"
#include "support/settings.hpp"
#include "support/text.hpp"

#include <ingot/registry.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

namespace ingot::cli {
namespace {

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

/// The options as they were typed. Subcommands share the ones that they have in common.
struct Typed {
    std::string backend;
    bool checked = false;
    bool json = false;

    std::string shader;
    std::vector<std::string> search_paths;
    std::vector<std::string> defines;
    std::vector<std::string> constants;
    ShaderOptions options;
    PipelineOptions pipeline;

    Target target = Target::spirv;
    std::string architecture;
    std::string output;
    bool reflect = false;
    bool header = false;

    std::vector<std::string> shaders;
    std::vector<std::string> architectures;
    std::vector<std::string> variants;
    std::string depfile;

    std::string groups;
    std::string threads;
    std::vector<std::string> binds;
    std::vector<std::string> saves;
    std::vector<std::string> prints;

    std::string subscripts;
    std::vector<std::string> operands;
};

constexpr const char* run_footer = R"(VALUE is one of:
  1,2,3        a list, typed by the parameter; vectors, matrices and structs are flattened
  zeros:COUNT  COUNT zeroed elements of the parameter's type
  FILE.npy     a NumPy array of the parameter's scalar type, or of float64 or int64
  FILE.npz     a NumPy archive that holds one such array
  FILE.bin     raw bytes, laid out as in C++

For a texture, VALUE is one of:
  FILE.png[:srgb]           a picture; also .jpg, .jpeg and .hdr
  FILE.npy[:FORMAT]         an array of shape ([DEPTH or LAYERS,] HEIGHT, WIDTH[, CHANNELS]); also .npz
  zeros:SIZE[:FORMAT]       a blank texture, whose SIZE is W, WxH or WxHxD, with any layers last
  1,2,3:SIZE[:FORMAT]       the channels as they are stored; also FILE.bin
For a sampler it is a list of nearest or linear; repeat, mirror, clamp or border; a border colour such as
opaque_white; and a comparison such as less_equal.

Example:
  ingot run saxpy.slang --threads 3 --bind a=2 --bind x=1,2,3 --bind y=zeros:3 --print y)";

template <class T>
CLI::Option* add_choice(CLI::App& app, const std::string& option, T& value, const Choices<T>& choices,
                        const std::string& help) {
    std::string names;
    for (const auto& choice : choices) {
        names += (names.empty() ? "" : "|") + choice.first;
    }
    const auto choose = [&value, choices, option, names](const std::string& name) {
        const auto choice = std::ranges::find(choices, name, &std::pair<std::string, T>::first);
        if (choice == choices.end()) {
            fail<UsageError>("{} takes {}, not \"{}\"", option.substr(option.find("--")), names, name);
        }
        value = choice->second;
    };
    return app.add_option_function<std::string>(option, choose, help)->type_name(names);
}

/// Each use takes one word, so that SHADER can follow it.
void add_repeated(CLI::App& app, const std::string& option, std::vector<std::string>& values, const std::string& form,
                  const std::string& help) {
    app.add_option(option, values, help)->type_name(form)->allow_extra_args(false);
}

void add_backend(CLI::App& app, Typed& typed, const std::string& help) {
    Choices<std::string> choices;
    for (const std::string& name : backend_names()) {
        choices.emplace_back(name, name);
    }
    add_choice(app, "--backend", typed.backend, choices, help);
    app.add_flag("--checked", typed.checked,
                 "Contain and report shaders' bad indices and handles, as INGOT_CHECKED=1 does");
}

void add_compile_options(CLI::App& app, Typed& typed) {
    add_repeated(app, "-I,--include", typed.search_paths, "DIR", "Also look here for imports and includes");
    add_repeated(app, "-D,--define", typed.defines, "K[=V]", "Define a macro (V defaults to 1)");
    add_repeated(app, "--constant", typed.constants, "NAME=VALUE",
                 "Set a specialization constant, by its name or ID, or a link-time constant");
    add_choice(app, "--layout", typed.options.layout, {{"c", DataLayout::c}, {"std430", DataLayout::std430}},
               "Lay data out as C++ does (the default), or in std430 buffers and std140 constant buffers");
    add_choice(app, "--matrix-layout", typed.options.matrix_layout,
               {{"row", MatrixLayout::row}, {"column", MatrixLayout::column}},
               "How a matrix is stored unless it says otherwise (default: row)");
    add_choice(app, "-O,--optimization", typed.options.optimization,
               {{"none", OptimizationLevel::none},
                {"standard", OptimizationLevel::standard},
                {"high", OptimizationLevel::high},
                {"maximal", OptimizationLevel::maximal}},
               "How much Slang optimises WGSL (default: standard)");
    add_choice(app, "--float-mode", typed.pipeline.float_mode,
               {{"standard", FloatMode::standard}, {"unfused", FloatMode::unfused}, {"fast", FloatMode::fast}},
               "Let multiply-adds fuse (the default), forbid that, or allow fast math");
    app.add_option("--resident-groups", typed.pipeline.resident_groups,
                   "On CUDA, take as many registers as let this many groups share a multiprocessor")
        ->type_name("N");
    app.add_flag("!--no-bounds-checks", typed.pipeline.bounds_checks,
                 "Trust the shader to stay inside its buffers, textures and arrays");
}

void add_shader_options(CLI::App& app, Typed& typed) {
    app.add_option("SHADER", typed.shader, "A Slang source file, or a pack")->type_name("")->required();
    app.add_option("--entry", typed.pipeline.entry, "The entry point (default: the only compute entry point)")
        ->type_name("NAME");
    app.add_option("--variant", typed.pipeline.variant, "One of a pack's variants")->type_name("NAME");
    app.add_flag("--backward", typed.pipeline.backward, "Take the entry point's backward derivative");
    add_compile_options(app, typed);
}

CLI::App& add_pack(CLI::App& app, Typed& typed) {
    CLI::App& pack =
        *app.add_subcommand("pack", "Compile shaders into one file that runs with no compiler; needs no GPU");
    pack.add_option("SHADER", typed.shaders, "Slang source files")->type_name("")->required();
    pack.add_option("-o,--output", typed.output, "Write the pack here")->type_name("FILE.ingot")->required();
    add_repeated(pack, "--arch", typed.architectures, "sm_NN", "Add cubins for this CUDA architecture");
    pack.add_option("--entry", typed.pipeline.entry, "Pack only this entry point of each file (default: all)")
        ->type_name("NAME");
    add_repeated(pack, "--variant", typed.variants, "NAME[:K=V,@C=V...]",
                 "Pack a variant with these macros K and constants C");
    pack.add_flag("--backward", typed.pipeline.backward, "Add the derivative of each differentiable entry point");
    pack.add_option("--depfile", typed.depfile, "Write a Makefile rule of the files that were read")->type_name("FILE");
    add_compile_options(pack, typed);
    add_backend(pack, typed, "Pack for only this backend (default: both)");
    pack.get_option("--checked")->description("Add the code that checked mode needs");
    pack.footer(
        "Example:\n  ingot pack blur.slang -o effects.ingot --arch sm_90 --variant low:TAPS=3 --variant "
        "high:TAPS=9,@width=128");
    return pack;
}

CLI::App& add_devices(CLI::App& app, Typed& typed) {
    CLI::App& devices = *app.add_subcommand("devices", "List each backend's GPUs, with capabilities and limits");
    devices.add_flag("--json", typed.json, "Print JSON");
    add_backend(devices, typed, "List only this backend (default: INGOT_BACKEND, else all)");
    return devices;
}

CLI::App& add_compile(CLI::App& app, Typed& typed) {
    CLI::App& compile = *app.add_subcommand("compile", "Compile a shader; needs no GPU");
    CLI::Option* target = add_choice(compile, "--target", typed.target,
                                     {{"ptx", Target::ptx},
                                      {"cubin", Target::cubin},
                                      {"cuda", Target::cuda},
                                      {"spirv", Target::spirv},
                                      {"wgsl", Target::wgsl}},
                                     "The kind of code to produce");
    compile.add_option("-o,--output", typed.output, "Write the code here (default: standard output)")
        ->type_name("FILE");
    CLI::Option* reflect = compile.add_flag("--reflect", typed.reflect,
                                            "Print parameters and layouts as JSON; the code then goes only to -o");
    compile.add_flag("--header", typed.header, "Write the shader's structs as a C++ header, in place of code")
        ->excludes(target, reflect);
    compile.add_option("--arch", typed.architecture, "The CUDA architecture (default: sm_75 for ptx, sm_90 for cubin)")
        ->type_name("sm_NN");
    add_shader_options(compile, typed);
    add_backend(compile, typed, "Has no effect here: --target decides");
    return compile;
}

CLI::App& add_einsum(CLI::App& app, Typed& typed) {
    CLI::App& einsum = *app.add_subcommand("einsum", "Contract .npy arrays on the GPU");
    einsum.add_option("SUBSCRIPTS", typed.subscripts, "As NumPy's einsum takes them")->type_name("")->required();
    einsum.add_option("OPERAND", typed.operands, "The .npy files, all of one float type")->type_name("")->required();
    einsum.add_option("-o,--output", typed.output, "Write the result to this .npy file")->type_name("FILE")->required();
    add_backend(einsum, typed, "The backend to use (default: INGOT_BACKEND, else CUDA, else Vulkan)");
    einsum.footer("Example:\n  ingot einsum 'ij,jk->ik' a.npy b.npy -o product.npy");
    return einsum;
}

void add_run(CLI::App& app, Typed& typed) {
    CLI::App& run = *app.add_subcommand("run", "Dispatch a shader once, and print or save its buffers");
    CLI::Option* groups = run.add_option("--groups", typed.groups, "How many groups to run")->type_name("X[,Y,Z]");
    run.add_option("--threads", typed.threads, "How many threads to run, rounded up to whole groups")
        ->type_name("X[,Y,Z]")
        ->excludes(groups);
    add_repeated(run, "--bind", typed.binds, "NAME=VALUE", "Set a parameter, or a field such as params.scale");
    add_repeated(run, "--save", typed.saves, "NAME=FILE",
                 "Afterwards, write a bound name to a .npy, .bin or .png file");
    add_repeated(run, "--print", typed.prints, "NAME", "Afterwards, print a bound name on one line");
    add_shader_options(run, typed);
    add_backend(run, typed, "Where to run (default: INGOT_BACKEND, else the first that opens)");
    run.footer(run_footer);
}

std::pair<std::string, std::string> split_assignment(std::string_view usage, const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
        fail<UsageError>("expected {}, but got \"{}\"", usage, text);
    }
    return {text.substr(0, equals), text.substr(equals + 1)};
}

template <class T>
T or_usage_error(Result<T> parsed) {
    if (!parsed) {
        throw UsageError(parsed.error().message);
    }
    return std::move(parsed).value();
}

Constant constant_in(const std::string& text) { return or_usage_error(parse_constant(text)); }
Define define_in(const std::string& text) { return or_usage_error(parse_define(text)); }

ShaderArguments shader_arguments(const Typed& typed) {
    ShaderArguments shader{typed.shader, typed.options, typed.pipeline};
    std::ranges::transform(typed.constants, std::back_inserter(shader.options.constants), constant_in);
    shader.options.search_paths.assign(typed.search_paths.begin(), typed.search_paths.end());
    std::ranges::transform(typed.defines, std::back_inserter(shader.options.defines), define_in);
    return shader;
}

std::uint32_t parse_architecture(std::string_view text, Target target) {
    if (text.empty()) {
        return target == Target::cubin ? 90 : 75;
    }
    const auto number = parse_exactly<std::uint32_t>(text.substr(text.starts_with("sm_") ? 3 : 0));
    if (!number) {
        fail<UsageError>("--arch takes an architecture such as sm_90, not \"{}\"", text);
    }
    return *number;
}

CompileArguments compile_arguments(const Typed& typed, bool has_target) {
    if (!has_target && !typed.header) {
        fail<UsageError>("--target is required, unless --header is given");
    }
    if (typed.reflect && typed.output == "-") {
        fail<UsageError>("--reflect takes standard output, so -o needs a file");
    }
    return {.shader = shader_arguments(typed),
            .target = {typed.target, parse_architecture(typed.architecture, typed.target), typed.checked},
            .output = typed.output == "-" ? "" : typed.output,
            .reflect = typed.reflect,
            .header = typed.header};
}

PackVariant parse_variant(const std::string& text) {
    const std::size_t colon = text.find(':');
    PackVariant variant{text.substr(0, colon)};
    if (variant.name.find_first_of("=,") != std::string::npos) {
        fail<UsageError>("--variant takes a name, and its settings after a colon, not \"{}\"", text);
    }
    for (const std::string_view piece : colon != std::string::npos
                                            ? split_list(std::string_view(text).substr(colon + 1))
                                            : std::vector<std::string_view>()) {
        piece.starts_with('@') ? variant.constants.push_back(constant_in(std::string(piece.substr(1))))
                               : variant.defines.push_back(define_in(std::string(piece)));
    }
    return variant;
}

PackArguments pack_arguments(const Typed& typed) {
    PackArguments pack{{typed.shaders.begin(), typed.shaders.end()},
                       shader_arguments(typed).options,
                       {{typed.backend != "cuda", typed.backend != "vulkan", {}, typed.checked}, {}, typed.pipeline},
                       typed.output,
                       typed.depfile};
    for (const std::string& architecture : typed.architectures) {
        pack.options.targets.architectures.push_back(parse_architecture(architecture, Target::cubin));
    }
    std::ranges::transform(typed.variants, std::back_inserter(pack.options.variants), parse_variant);
    return pack;
}

std::array<std::uint64_t, 3> parse_size(std::string_view option, std::string_view text, std::uint64_t most) {
    std::array<std::uint64_t, 3> size{1, 1, 1};
    const std::vector<std::string_view> pieces = split_list(text);
    for (std::size_t axis = 0; axis < pieces.size(); ++axis) {
        const auto count = parse_exactly<std::uint64_t>(pieces[axis]);
        if (axis >= size.size() || !count || *count > most) {
            fail<UsageError>("{} takes X[,Y,Z], whole numbers from 0 to {}, not \"{}\"", option, most, text);
        }
        size.at(axis) = *count;
    }
    return size;
}

std::optional<ValueForm> file_form(std::string_view path) {
    const std::string lower = lower_case(path);
    const auto has_ending = [&](std::initializer_list<std::string_view> endings) {
        return std::ranges::any_of(endings, [&](std::string_view ending) { return lower.ends_with(ending); });
    };
    if (has_ending({".png", ".jpg", ".jpeg", ".hdr"})) {
        return ValueForm::picture;
    }
    if (has_ending({".npy", ".npz"})) {
        return ValueForm::npy;
    }
    return lower.ends_with(".bin") ? std::optional(ValueForm::bin) : std::nullopt;
}

std::vector<std::uint32_t> parse_extents(const std::string& name, std::string_view text) {
    std::vector<std::uint32_t> extents;
    std::string list(text);
    std::ranges::replace(list, 'x', ',');
    for (const std::string_view piece : split_list(list)) {
        const auto extent = parse_exactly<std::uint32_t>(piece);
        if (!extent || extents.size() == 3) {
            fail<UsageError>(R"(parameter "{}": a texture's size is W, WxH or WxHxD, not "{}")", name, text);
        }
        extents.push_back(*extent);
    }
    return extents;
}

/// The value is SOURCE[:SIZE][:FORMAT], and a file's name may have colons of its own.
BindArgument parse_bind(const std::string& text) {
    const auto [name, value] = split_assignment("--bind NAME=VALUE", text);
    BindArgument bind{name, ValueForm::list, value};
    const auto ending = [&] {
        const std::size_t colon = file_form(bind.text) ? std::string::npos : bind.text.rfind(':');
        return colon != std::string::npos ? std::optional(bind.text.substr(colon + 1)) : std::nullopt;
    };
    const auto drop_ending = [&] { bind.text.resize(bind.text.rfind(':')); };
    const auto last = ending();
    const Result<TextureFormat> format =
        texture_format_named(lower_case(last.value_or("")) == "srgb" ? "rgba8_srgb" : last.value_or(""));
    if (format) {
        bind.format = format.value();
        drop_ending();
    } else if (last && !last->empty() && std::isalpha(static_cast<unsigned char>(last->front())) != 0 &&
               value != "zeros:" + *last) {
        fail<UsageError>(R"(parameter "{}": {})", name, format.error().message);
    }
    const std::optional<std::string> size = ending();
    const bool is_zeros = size && bind.text == "zeros:" + *size;
    if (is_zeros && !bind.format && size->find('x') == std::string::npos) {
        const auto count = parse_exactly<std::uint64_t>(*size);
        if (!count) {
            fail<UsageError>(R"(parameter "{}": zeros:COUNT takes a whole number of elements, not "{}")", bind.name,
                             value);
        }
        return {name, ValueForm::zeros, value, *count};
    }
    if (size) {
        bind.extents = parse_extents(name, *size);
        drop_ending();
    }
    bind.form = is_zeros ? ValueForm::zeros : file_form(bind.text).value_or(ValueForm::list);
    bind.text = is_zeros ? value : bind.text;
    return bind;
}

SaveArgument parse_save(const std::string& text) {
    const auto [name, path] = split_assignment("--save NAME=FILE", text);
    const auto form = file_form(path);
    const std::string lower = lower_case(path);
    if (!form || !(form == ValueForm::bin || lower.ends_with(".npy") || lower.ends_with(".png"))) {
        fail<UsageError>("--save {}: the file's name must end in .npy, .bin or .png", text);
    }
    return {name, *form, std::filesystem::path(path)};
}

void check_names(const RunArguments& run) {
    std::vector<std::string> bound;
    for (const BindArgument& bind : run.binds) {
        if (std::ranges::find(bound, bind.name) != bound.end()) {
            fail<UsageError>("parameter \"{}\" is bound twice", bind.name);
        }
        bound.push_back(bind.name);
    }
    const auto require_bound = [&](std::string_view option, const std::string& name) {
        if (std::ranges::find(bound, name) == bound.end()) {
            fail<UsageError>("{} needs a name that --bind gave, and \"{}\" is not one; bound: {}", option, name,
                             bound.empty() ? "nothing" : comma_separated(bound));
        }
    };
    for (const std::string& name : run.prints) {
        require_bound("--print", name);
    }
    std::map<std::filesystem::path, std::string> saved;
    for (const SaveArgument& save : run.saves) {
        require_bound("--save", save.name);
        if (const auto [first, is_new] = saved.emplace(os::PendingFile::target_of(save.path), save.name); !is_new) {
            fail<UsageError>(R"("{}" and "{}" are both saved to {})", first->second, save.name, save.path.string());
        }
    }
}

RunArguments run_arguments(const Typed& typed) {
    if (typed.groups.empty() && typed.threads.empty()) {
        fail<UsageError>("run needs --groups or --threads");
    }
    RunArguments run{.backend = typed.backend,
                     .checked = typed.checked,
                     .shader = shader_arguments(typed),
                     .size = typed.threads.empty() ? parse_size("--groups", typed.groups, UINT32_MAX)
                                                   : parse_size("--threads", typed.threads, UINT64_MAX),
                     .size_in_threads = !typed.threads.empty(),
                     .prints = typed.prints};
    std::ranges::transform(typed.binds, std::back_inserter(run.binds), parse_bind);
    std::ranges::transform(typed.saves, std::back_inserter(run.saves), parse_save);
    check_names(run);
    return run;
}

EinsumArguments einsum_arguments(const Typed& typed) {
    if (!lower_case(typed.output).ends_with(".npy")) {
        fail<UsageError>("-o {}: the file's name must end in .npy", typed.output);
    }
    return {
        typed.backend, typed.subscripts, {typed.operands.begin(), typed.operands.end()}, typed.output, typed.checked};
}

}  // namespace

Arguments parse_arguments(std::span<const char* const> words) {
    Typed typed;
    CLI::App app("Ingot runs Slang compute shaders on CUDA or Vulkan.", "ingot");
    app.set_version_flag("--version", "ingot " INGOT_VERSION, "Print the version and exit");
    app.require_subcommand(0, 1);
    add_backend(app, typed, "The backend to use (default: INGOT_BACKEND)");
    const CLI::App& devices = add_devices(app, typed);
    const CLI::App& compile = add_compile(app, typed);
    const CLI::App& pack = add_pack(app, typed);
    add_run(app, typed);
    const CLI::App& einsum = add_einsum(app, typed);
    app.footer(
        "`ingot SUBCOMMAND --help` lists a subcommand's options. INGOT_CACHE_DIR moves the shader cache.\n"
        "The exit status is 0, 1 for a failure, or 2 for bad usage.");

    try {
        app.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::Success& request) {
        std::ostringstream text;
        app.exit(request, text);
        return HelpText{text.str()};
    } catch (const CLI::ParseError& error) {
        throw UsageError(error.what());
    }
    if (app.get_subcommands().empty()) {
        fail<UsageError>("expected a subcommand: devices, compile, pack, run or einsum");
    }
    if (devices.parsed()) {
        return DevicesArguments{typed.backend, typed.json};
    }
    if (pack.parsed()) {
        return pack_arguments(typed);
    }
    if (einsum.parsed()) {
        return einsum_arguments(typed);
    }
    return compile.parsed() ? Arguments(compile_arguments(typed, compile.count("--target") != 0))
                            : Arguments(run_arguments(typed));
}

}  // namespace ingot::cli
