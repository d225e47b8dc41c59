#include "slang/helper/steps.hpp"

#include "slang/cuda/generator.hpp"
#include "slang/cuda/wait.hpp"
#include "slang/front/bindings.hpp"
#include "slang/front/front_end.hpp"
#include "slang/front/spirv_tools.hpp"
#include "slang/helper/fused_interface.hpp"
#include "slang/ir/binary.hpp"
#include "slang/ir/fusion.hpp"
#include "slang/ir/layout.hpp"
#include "slang/ir/passes.hpp"
#include "slang/nvrtc/nvrtc.hpp"
#include "slang/stored.hpp"
#include "slang/vulkan/finish.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {
namespace {

template <class Range>
std::vector<std::byte> bytes_of(const Range& range) {
    const auto bytes = std::as_bytes(std::span(range));
    return {bytes.begin(), bytes.end()};
}

ir::Module parse_bytes(std::string_view bytes) {
    std::vector<std::uint32_t> words(bytes.size() / 4);
    bytes.copy(reinterpret_cast<char*>(words.data()), 4 * words.size());
    return ir::parse(words);
}

ir::ArgumentRules argument_rules(const CompileTarget& target) {
    return target.format != Target::spirv ? cuda_code::argument_rules : vulkan_code::argument_rules;
}

/// What a shader is given if it is to be a part of a fused kernel.
struct PartSetting {
    PartShape shape;
    std::vector<ArgumentLayout::Block> taken{{}};
    ir::Arguments::Place words;
};

/// Stands for all that decides what the code does. It leaves out the strings, which have the paths of files.
std::string digest_of(const SlangOutput& output) {
    constexpr std::size_t header_bytes = 20;
    std::string meaning = fmt::format("{};", output.is_precise);
    for (const auto& [id, bits] : output.constants) {
        meaning += fmt::format("{}={};", id, bits);
    }
    for (std::size_t at = header_bytes; at + 4 <= output.code.size();) {
        std::uint32_t first = 0;
        std::memcpy(&first, &output.code[at], sizeof first);
        const std::size_t bytes = std::size_t{4} * std::max(first >> 16, 1U);
        meaning.append(output.code, at, (first & 0xffff) == spv::OpString ? 0 : bytes);
        at += bytes;
    }
    return hash_of(meaning);
}

/// All the passes that both backends share, in their order. It sets the result's `arguments` and `analysis`.
ir::Module run_passes(SlangOutput& output, const CompileJob& job, CompiledShader& result,
                      const PartSetting& part = {}) {
    Interface& interface = output.interface;
    const FloatMode mode = job.options.float_mode;
    const bool is_cuda = job.target.format != Target::spirv;
    ir::Module module = parse_bytes(output.code);

    // Meanings are fixed before the optimiser, which folds what SPIR-V leaves open and reassociates floats. Each of
    // these passes may emit what a later one rewrites.
    specialize(module, output.constants, interface.reflection.group_size);
    repair_control_flow(module);
    repair(module);
    repair_texels(module);
    lower_bfloat(module);
    std::vector<ir::Resource> resources = number_resources(
        module,
        [&](const ir::Instruction& variable, ir::Type block) { return identify_resource(interface, variable, block); });
    expand_waves(module);
    expand_composites(module, mode);
    fix_meanings(module);
    split_vectors(module);
    if (mode != FloatMode::fast || output.is_precise) {
        forbid_contraction(module);
    }
    module = optimise(module);

    // These need every function inlined. Fusing counts a product's uses, so it precedes the passes that repeat code.
    // Accesses are listed as the user wrote them. Indices are bounded while they are still indices, and before anything
    // reads the arguments, whose length is not known yet. The passes over images come after memory because what they
    // emit is already by address.
    if (mode == FloatMode::standard && !output.is_precise) {
        fuse_multiply_adds(module);
        forbid_contraction(module);
    }
    expose_negations(module);
    flatten_wave_branches(module);
    bind_counters(module, resources, [&](std::uint32_t buffer) { return add_counter(interface, buffer); });
    ir::ImageParameters images =
        split_images(module, [&](const ir::Instruction& variable) { return identify_image(interface, variable); });
    branch_on_textures(module);
    for (const std::uint32_t position : images_with_atomics(module, images)) {
        interface.reflection.parameters[position].has_atomics = true;
    }
    ir::Arguments arguments(module, argument_rules(job.target), part.taken);
    ir::Faults faults(module, arguments, job.target.checked);
    const ir::Lowering lowering{arguments, faults, job.options.bounds_checks || job.target.checked, is_cuda,
                                is_cuda ? cuda_code::matrix_places : nullptr};
    interface.reflection.reaches_further = ir::reaches_further(
        module, resources,
        [&](std::uint32_t group, std::uint64_t offset) { return handle_access_at(interface, group, offset); });
    ir::FoundAccesses found = find_thread_accesses(
        module, resources, interface.reflection.group_size,
        [&](std::uint32_t group, std::uint64_t offset) { return user_byte_at(interface, group, offset); });
    found.list.digest = digest_of(output);
    result.analysis = stored::bytes_of(found.list);
    bound_indices(module, lowering);
    if (!part.shape.kept.empty()) {
        keep_in_registers(module, resources, found, part.shape, arguments, part.words);
    }
    lower_memory(module, resources, lowering);
    lower_typed_buffers(module, images, lowering);
    lower_tables(module, images, lowering);
    expand_sampling(module, images, arguments);
    lower_textures(module, images, lowering);
    if (job.target.ends_long_loops) {
        report_ended_loops(module, faults);
    }
    remove_dead_code(module);
    if (arguments.hoist_loads()) {
        remove_dead_code(module);
    }
    declare_capabilities(module);
    result.arguments = finish_layout(interface, arguments);
    return module;
}

/// Validates the module, and notes what it needs of a device.
std::vector<std::uint32_t> finish_module(const ir::Module& module, CompiledShader& result) {
    result.capabilities.assign(module.capabilities.begin(), module.capabilities.end());
    result.atomic_features = vulkan_code::atomic_features(module);
    for (ir::Value global : module.globals()) {
        if (global->op == spv::OpVariable && storage_of(global->type()) == spv::StorageClassWorkgroup) {
            result.groupshared_bytes += natural_size(pointee_of(global->type()));
        }
    }
    return validated_words(module);
}

/// Also marks the functions that CUDA has natively.
void check_for_vulkan(ir::Module& module) {
    if (const ir::Instruction* call = cuda_code::mark_native_functions(module)) {
        ir::refuse(call->location,
                   fmt::format("on Vulkan, {} of a double is not available; convert it to float", call->at(0)->name));
    }
}

/// Runs a step of the other backend's, and notes any refusal.
void note_portability(CompiledShader& result, const std::function<void()>& step) {
    if (const Result<void> done = guarded(step); !done) {
        result.reflection.not_portable = done.error().message;
    }
}

void finish_for_vulkan(ir::Module& module, const CompileJob& job, CompiledShader& result) {
    check_for_vulkan(module);
    note_portability(result, [&] { cuda_code::generate(module, result.arguments, "", result.reflection.group_size); });
    if (job.options.float_mode != FloatMode::fast) {
        vulkan_code::expand_remainders(module);
        forbid_contraction(module);
        vulkan_code::control_floats(module, job.target);
    }
    vulkan_code::hide_misread_forms(module);
    if (job.target.loads_speculatively) {
        vulkan_code::hide_sign_extensions(module);
        vulkan_code::vary_addresses(module);
    }
    result.symbol = "main";
    result.matrix_forms = vulkan_code::matrix_forms(module);
    result.code = bytes_of(finish_module(module, result));
}

void finish_for_cuda(ir::Module& module, const CompileJob& job, CompiledShader& result) {
    note_portability(result, [&] { check_for_vulkan(module); });
    finish_module(module, result);
    cuda_code::place_wait(module);
    result.symbol = "ingot_" + result.reflection.entry;
    std::ranges::replace_if(result.symbol, [](char each) { return static_cast<unsigned char>(each) > 'z'; }, '_');
    std::string source = cuda_code::generate(module, result.arguments, result.symbol, result.reflection.group_size,
                                             job.options.resident_groups);
    if (job.target.format == Target::cuda) {
        result.code = bytes_of(source);
    } else {
        result.code = run_nvrtc(source, job);
        result.cuda_source = std::move(source);
    }
}

SlangOutput run_front_end(const CompileJob& job, Dependencies& dependencies) {
    ShaderDesc shader = job.shader;
    shader.source = decode_source(shader.source, shader.path);
    return run_slang(shader, job.target.format, job.options, dependencies);
}

CompiledShader compile_shader_here(const CompileJob& job, Dependencies& dependencies) {
    SlangOutput output = run_front_end(job, dependencies);
    CompiledShader result{
        .target = job.target, .print_formats = std::move(output.print_formats), .warnings = std::move(output.warnings)};
    if (job.target.format == Target::wgsl) {
        if (!output.constants.empty()) {
            fail(ErrorCode::unsupported,
                 "WGSL keeps its specialization constants as overrides; set them where it runs");
        }
        result.code = bytes_of(std::string_view(output.code.c_str()));
        result.symbol = output.symbol;
        result.reflection = std::move(output.interface.reflection);
        std::ranges::replace(result.reflection.group_size, 0U, 1U);
        return result;
    }
    ir::Module module = run_passes(output, job, result);
    result.reflection = std::move(output.interface.reflection);
    (job.target.format == Target::spirv ? finish_for_vulkan : finish_for_cuda)(module, job, result);
    return result;
}

CompiledShader compile_fused_here(const CompileJob& job) {
    FusedInterface interface(job.parts);
    ir::Linker linker(argument_rules(job.target), interface.own_words());
    for (std::size_t i = 0; i < job.parts.size(); ++i) {
        const FusedPart& part = job.parts[i];
        const CompileJob own{.shader = part.shader, .target = job.target, .options = part.options};
        std::error_code ignored;
        std::filesystem::current_path(part.shader.folder, ignored);
        Dependencies unused;
        SlangOutput output = run_front_end(own, unused);
        if (digest_of(output) != part.digest) {
            fail(ErrorCode::compile_failed, "a file that {} imports has changed since its pipeline was made",
                 part.shader.path.string());
        }
        const ir::Arguments::Place start = linker.own_words();
        const ir::Arguments::Place words{start.block, start.offset + (4 * interface.first_word_of(i))};
        CompiledShader lowered;
        const ir::Module module = run_passes(output, own, lowered, {part.shape, linker.blocks(), words});
        const Reflection& reflection = output.interface.reflection;
        interface.add(reflection, part.shape, lowered.arguments);
        linker.add({module, lowered.arguments, reflection.group_size,
                    part.shape.is_guarded ? std::optional(words) : std::nullopt});
    }
    CompiledShader result{.target = job.target};
    const ir::Arguments::Place own_words = linker.own_words();
    ir::Module module = std::move(linker).finish(result.arguments);
    result.reflection = std::move(interface).finish(result.arguments, own_words);
    (job.target.format == Target::spirv ? finish_for_vulkan : finish_for_cuda)(module, job, result);
    return result;
}

}  // namespace

CompiledShader run_steps(const CompileJob& job, Dependencies& dependencies) {
    choose_slang(job.slang);
    if (job.kind == CompileJob::Kind::shader) {
        return compile_shader_here(job, dependencies);
    }
    if (job.kind == CompileJob::Kind::fused) {
        return compile_fused_here(job);
    }
    const char* choice = job.kind == CompileJob::Kind::indirect ? "#define INGOT_INDIRECT\n" : "#define INGOT_BATCH\n";
    return {.target = job.target, .code = run_nvrtc(choice + job.shader.source, job)};
}

}  // namespace ingot
