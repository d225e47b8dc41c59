#include "slang/pack_file.hpp"

#include "shaders/embedded.hpp"
#include "slang/float_controls.hpp"
#include "slang/pack_imports.hpp"
#include "slang/soundness.hpp"
#include "slang/stored.hpp"
#include "support/failure.hpp"
#include "support/source_files.hpp"
#include "support/text.hpp"

#include <ingot/pack.hpp>

#include <zlib.h>

#include <algorithm>
#include <set>

namespace ingot {
namespace {

constexpr std::uint32_t pack_version = 1;

/// A kernel of Ingot's own that takes no options, and whose parameters are therefore part of the format.
bool is_support(const ShaderDesc& shader) {
    const std::string& file = shader.path.native();
    return (file == "indirect_guard.slang" || file == "count_kernels.slang" || file == "scheme_control.slang") &&
           shader.source == embedded_shader(file);
}

/// Checks the first line, and returns what follows it.
std::string_view body_of(std::string_view bytes) {
    if (bytes.size() > max_pack_bytes) {
        fail(ErrorCode::limit_exceeded, "it is larger than the limit of {} bytes for a pack", max_pack_bytes);
    }
    constexpr std::size_t longest_line = 128;
    const std::size_t end = bytes.substr(0, longest_line).find('\n');
    if (end == std::string_view::npos) {
        fail(ErrorCode::io_failed, "the pack is {}", bytes.size() < longest_line ? "cut short" : "damaged");
    }
    std::string_view line = bytes.substr(pack_magic.size(), end - pack_magic.size());
    const auto next_word = [&] {
        const std::string_view word = line.substr(0, line.find(' '));
        line.remove_prefix(std::min(word.size() + 1, line.size()));
        return word;
    };
    const auto version = parse_exactly<std::uint32_t>(next_word());
    if (version > pack_version) {
        fail(ErrorCode::unsupported, "the pack has version {}, and this release of Ingot reads packs up to version {}",
             *version, pack_version);
    }
    const auto size = parse_exactly<std::uint64_t>(next_word());
    const std::string_view body = bytes.substr(end + 1);
    if (version != pack_version || !size) {
        fail(ErrorCode::io_failed, "the pack is damaged: its first line is wrong");
    }
    if (*size != body.size()) {
        fail(ErrorCode::io_failed, "the pack is {}: it has {} bytes after its first line, but should have {}",
             *size > body.size() ? "cut short" : "damaged", body.size(), *size);
    }
    if (line != hash_of(body)) {
        fail(ErrorCode::io_failed, "the pack is damaged: its checksum is wrong");
    }
    return body;
}

/// How well a build suits a target, or zero if it cannot run there.
std::uint32_t suitability(const CompileTarget& has, const CompileTarget& wanted) {
    if (has.checked != wanted.checked) {
        return 0;
    }
    if (has.format == Target::cubin) {
        const bool fits = has.architecture / 10 == wanted.architecture / 10 && has.architecture <= wanted.architecture;
        return wanted.format == Target::cubin && fits ? (1U << 16) + has.architecture : 0;
    }
    if (has.format == Target::ptx) {
        // Only code for 9.0 and later waits for the kernel before it, which those GPUs may not have finished.
        const bool fits =
            has.architecture <= wanted.architecture && (has.architecture >= 90) == (wanted.architecture >= 90);
        return (wanted.format == Target::ptx || wanted.format == Target::cubin) && fits ? has.architecture : 0;
    }
    return has.format == wanted.format && has.loads_speculatively == wanted.loads_speculatively &&
                   has.ends_long_loops == wanted.ends_long_loops
               ? 1
               : 0;
}

const PackedBuild* best_build(const PackedProgram& program, const CompileTarget& target) {
    const auto score = [&](const PackedBuild& build) { return suitability(build.target, target); };
    const auto best = std::ranges::max_element(program.builds, {}, score);
    return best != program.builds.end() && score(*best) != 0 ? &*best : nullptr;
}

std::string expanded(const PackedBuild& build) {
    constexpr std::uint64_t best_ratio = 1032;
    if (build.size > std::min(best_ratio * build.shader.size(), max_pack_bytes)) {
        fail(ErrorCode::io_failed, "a program claims to have {} bytes", build.size);
    }
    std::string bytes(build.size, '\0');
    uLongf size = bytes.size();
    if (uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size, reinterpret_cast<const Bytef*>(build.shader.data()),
                   build.shader.size()) != Z_OK ||
        size != bytes.size()) {
        fail(ErrorCode::io_failed, "a program cannot be decompressed");
    }
    return bytes;
}

using Programs = std::vector<const PackedProgram*>;

/// Keeps the programs that match, and throws with all the names if there is none.
template <class Matches, class Name>
void narrow(Programs& programs, std::string_view what, std::string_view wanted, const Matches& matches,
            const Name& name_of) {
    std::set<std::string> names;
    std::ranges::transform(programs, std::inserter(names, names.end()),
                           [&](const PackedProgram* each) { return fmt::format("\"{}\"", name_of(*each)); });
    std::erase_if(programs, [&](const PackedProgram* each) { return !matches(*each); });
    if (programs.empty()) {
        fail(ErrorCode::invalid_argument, "the pack has no {} \"{}\"; it has: {}", what, wanted,
             fmt::to_string(fmt::join(names, ", ")));
    }
    if (std::ranges::any_of(programs,
                            [&](const PackedProgram* each) { return name_of(*each) != name_of(*programs[0]); })) {
        fail(ErrorCode::invalid_argument, "the pack has more than one such {}; name one of: {}", what,
             fmt::to_string(fmt::join(names, ", ")));
    }
}

/// Keeps the programs that match, unless there is none.
template <class Matches>
void prefer(Programs& programs, const Matches& matches) {
    if (std::ranges::any_of(programs, [&](const PackedProgram* each) { return matches(*each); })) {
        std::erase_if(programs, [&](const PackedProgram* each) { return !matches(*each); });
    }
}

void narrow_to_entry(Programs& programs, const std::string& entry) {
    const auto is_named = [&](const PackedProgram& each) { return each.options.entry == entry; };
    const auto full_name = [](const PackedProgram& each) { return each.file + ':' + each.options.entry; };
    narrow(
        programs, "entry point", entry,
        [&](const PackedProgram& each) { return entry.empty() || is_named(each) || full_name(each) == entry; },
        full_name);
}

}  // namespace

std::string pack_key_of(const CompileJob& job) {
    if (is_support(job.shader)) {
        return job.shader.path.string();
    }
    std::string text;
    const auto add = [&](const auto&... values) { (fmt::format_to(std::back_inserter(text), "{} ", values), ...); };
    const auto add_options = [&](const PipelineOptions& options) {
        add(fmt::underlying(options.float_mode), options.bounds_checks, options.resident_groups, options.backward);
    };
    add(fmt::underlying(job.kind));
    add_options(job.options);
    if (job.kind == CompileJob::Kind::shader) {
        const ShaderOptions& options = job.shader.options;
        add(hash_of_lines(job.shader.source), job.shader.path.filename().string(), fmt::underlying(options.layout),
            fmt::underlying(options.matrix_layout));
        for (const Define& define : options.defines) {
            add('D', hash_of(define.name), hash_of(define.value));
        }
        for (const Constant& constant : options.constants) {
            std::visit([&](auto value) { add('C', hash_of(constant.name), value); }, constant.value);
        }
    } else if (job.kind != CompileJob::Kind::fused) {
        const std::string_view source = job.shader.source;
        add(source.starts_with(packed_source_mark) ? std::string(source.substr(packed_source_mark.size()))
                                                   : hash_of(source));
    }
    for (const FusedPart& part : job.parts) {
        add_options(part.options);
        add(part.digest, part.shape.is_guarded, fmt::to_string(fmt::join(part.shape.positions, ",")));
        for (const KeptBuffer& kept : part.shape.kept) {
            add(kept.parameter, kept.is_bounded);
        }
    }
    return hash_of(text);
}

std::vector<CompileJob> support_jobs() {
    std::vector<CompileJob> jobs;
    const auto add = [&](const char* file, std::initializer_list<const char*> entries, bool bounds_checks) {
        for (const char* entry : entries) {
            jobs.push_back({.shader = {std::string(embedded_shader(file).value_or("")), file},
                            .options = {.entry = entry, .bounds_checks = bounds_checks}});
        }
    };
    add("indirect_guard.slang", {""}, true);
    add("count_kernels.slang", {"groups_for_threads", "copy_prefix", "take_words"}, false);
    add("scheme_control.slang", {"latch", "test_flag", "gate", "copy", "exchange", "fill"}, true);
    return jobs;
}

std::string compressed(std::string_view bytes) {
    uLongf size = compressBound(bytes.size());
    std::string packed(size, '\0');
    if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                 bytes.size()) != Z_OK) {
        throw std::bad_alloc();
    }
    packed.resize(size);
    return packed;
}

std::string write_pack(const std::vector<PackedProgram>& programs) {
    const std::string body = stored::bytes_of(programs);
    std::string bytes = fmt::format("{}{} {} {}\n{}", pack_magic, pack_version, body.size(), hash_of(body), body);
    if (bytes.size() > max_pack_bytes) {
        fail(ErrorCode::limit_exceeded, "the pack would have {} bytes, and the limit is {}; make several", bytes.size(),
             max_pack_bytes);
    }
    return bytes;
}

PackFile::PackFile(std::shared_ptr<const ShaderDesc> shader) : shader_(std::move(shader)) {
    const auto read = [&] {
        if (!is_pack(*shader_)) {
            fail(ErrorCode::invalid_argument, "it is not a pack");
        }
        const std::string_view body = body_of(shader_->source);
        programs_ = explained([&] { return stored::read_programs(body); }, [] { return "the pack is damaged"; });
    };
    explained(read, [&] { return shader_->path.string(); });
}

const PackedProgram& PackFile::choose(const PipelineOptions& options) const {
    const auto pick = [&]() -> const PackedProgram& {
        if (!shader_->options.defines.empty() || !shader_->options.constants.empty()) {
            fail(ErrorCode::invalid_argument,
                 "a pack is already compiled, so it takes no defines or constants; name a variant");
        }
        if (shader_->options.layout != DataLayout::c || shader_->options.matrix_layout != MatrixLayout::row) {
            fail(ErrorCode::invalid_argument,
                 "a pack is already compiled, so it keeps the layouts that it was made with");
        }
        Programs programs;
        for (const PackedProgram& program : programs_) {
            program.file.empty() ? void() : programs.push_back(&program);
        }
        if (programs.empty()) {
            fail(ErrorCode::invalid_argument, "the pack has only Ingot's own kernels, so it is for use_pack");
        }
        const auto has_variant = [&](const PackedProgram& each) { return each.options.variant == options.variant; };
        prefer(programs, [&](const PackedProgram& each) { return options.variant.empty() || has_variant(each); });
        narrow_to_entry(programs, options.entry);
        if (!options.variant.empty() &&
            std::ranges::all_of(programs, [](auto* each) { return each->options.variant.empty(); })) {
            fail(ErrorCode::invalid_argument, "the pack has no variant \"{}\"; it was made with none", options.variant);
        }
        const bool takes_any =
            options.variant.empty() && std::ranges::none_of(programs, [&](auto* each) { return has_variant(*each); });
        narrow(
            programs, "variant", options.variant,
            [&](const PackedProgram& each) { return takes_any || has_variant(each); },
            [](const PackedProgram& each) { return each.options.variant; });
        std::erase_if(programs, [&](const PackedProgram* each) {
            const PipelineOptions& own = each->options;
            return own.backward != options.backward ||
                   (options.float_mode != FloatMode::standard && options.float_mode != own.float_mode);
        });
        if (programs.empty()) {
            fail(ErrorCode::invalid_argument, "the pack does not have the entry point {}",
                 options.backward ? "with its backward derivative" : "in that float mode");
        }
        prefer(programs, [&](const PackedProgram& each) { return each.options.float_mode == options.float_mode; });
        prefer(programs,
               [&](const PackedProgram& each) { return each.options.bounds_checks == options.bounds_checks; });
        prefer(programs,
               [&](const PackedProgram& each) { return each.options.resident_groups == options.resident_groups; });
        if (programs.size() != 1) {
            fail(ErrorCode::invalid_argument,
                 "the pack has \"{}\" with several sources or options; load it by its source",
                 programs[0]->options.entry);
        }
        return *programs[0];
    };
    return explained(pick, [&] { return shader_->path.string(); });
}

std::vector<std::string> PackFile::entry_points() const {
    std::set<std::string> names;
    for (const PackedProgram& program : programs_) {
        if (!program.file.empty()) {
            names.insert(program.file + ':' + program.options.entry);
        }
    }
    return {names.begin(), names.end()};
}

bool PackFile::has_file(const std::filesystem::path& path) const {
    return std::ranges::count(programs_, path.filename().string(), &PackedProgram::file) != 0;
}

const PackedProgram* PackFile::find(const CompileJob& job) const {
    const std::string key = pack_key_of(job);
    const PackedProgram* found = nullptr;
    for (const PackedProgram& each : programs_) {
        if (each.key != key || (!job.options.entry.empty() && each.options.entry != job.options.entry) ||
            best_build(each, job.target) == nullptr) {
            continue;
        }
        if (found != nullptr && found->options.entry != each.options.entry) {
            fail(ErrorCode::invalid_argument, "{} has several compute entry points; name one",
                 job.shader.path.string());
        }
        found = &each;
    }
    return found;
}

CompiledShader PackFile::code_of(const PackedProgram& program, const CompileTarget& target) const {
    const auto read = [&] {
        const PackedBuild* build = best_build(program, target);
        if (build == nullptr) {
            const bool is_cuda = target.format == Target::ptx || target.format == Target::cubin;
            fail(ErrorCode::unsupported, "the pack has no code of \"{}\" for {}{}", program.options.entry,
                 is_cuda                          ? fmt::format("CUDA's sm_{}", target.architecture)
                 : target.format == Target::spirv ? "Vulkan"
                                                  : "this target",
                 target.checked ? " in checked mode; make it with --checked" : "");
        }
        if (!build->refusal.empty()) {
            fail(ErrorCode::unsupported, "{}", build->refusal);
        }
        const auto decode = [&] {
            CompiledShader shader = stored::read_code(expanded(*build));
            check_soundness(shader);
            shader.target = target;
            if (target.format == Target::spirv) {
                keep_float_controls(shader, target);
            }
            return shader;
        };
        return explained(decode, [] { return "the pack is damaged"; });
    };
    return explained(read, [&] { return shader_->path.string(); });
}

bool is_pack(const ShaderDesc& shader) { return shader.source.starts_with(pack_magic); }

}  // namespace ingot
