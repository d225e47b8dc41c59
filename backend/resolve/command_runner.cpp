#include "backend/resolve/command_runner.hpp"

#include "backend/resolve/list_resolver.hpp"
#include "backend/resources/texel_box.hpp"
#include "support/basics.hpp"

namespace ingot {
namespace {

/// Thrown out of a submission, so that others can use its context while the code is compiled.
struct CodeIsMissing : std::exception {
    explicit CodeIsMissing(std::set<MissingVariant> missing) : variants(std::move(missing)) {}

    std::set<MissingVariant> variants;
};

/// Lets other threads create and destroy resources in the middle of a long list. Says whether all that has been
/// resolved still holds afterwards. `watched` counts the inputs that an earlier call has seen.
bool pause_resolving(const Resources& resources, ReadLock& lock, const Resolution& resolution, std::size_t& watched) {
    for (; watched < resolution.inputs.size(); ++watched) {
        resolution.inputs[watched]->watch();
    }
    const std::uint64_t known = resources.changes().count();
    lock.let_writer_pass();
    return resources.changes().count() == known;
}

}  // namespace

TimelineValue CommandRunner::submit(ContextHandle context, const CommandList& commands, const SubmitSync& sync) {
    const Recording& recording = Recording::of(commands);
    if (recording.error) {
        throw Failure(*recording.error);
    }
    if (recording.has_thread_counts) {
        count_kernels_.prepare(CountKernels::Kernel::groups_for_threads);
    }
    if (recording.steps.empty()) {
        return submit_range(context, recording, {0, static_cast<std::uint32_t>(recording.commands.size())}, sync);
    }
    const auto call = [&](std::uint32_t index, TimelineValue after) {
        const auto& step = std::get<command::Step>(recording.commands[index]);
        const DispatchOptions options = recording.options(step.header);
        std::vector<BufferHandle> buffers(options.buffers.size());
        std::ranges::transform(options.buffers, buffers.begin(), &BufferUse::buffer);
        return explained(
            [&] { return unwrap((*step.callback)({buffers, after})); },
            [&] { return fmt::format("command {}, {}", index, options.label.empty() ? "host_step" : options.label); });
    };
    const StepPlan plan = plan_steps(recording);
    Part part;
    const auto submit_part = [&](std::size_t index, const SubmitSync& own) {
        part.is_last = index + 1 == plan.parts().size();
        return submit_range(context, recording, plan.parts()[index], own, &part);
    };
    return plan.run(sync, submit_part, call);
}

void CommandRunner::pass_failure_on(const ResourceLock& lock, const Recording& recording, Part& part, Work& work) {
    if (part.is_last && part.failure) {
        // What a failed submission has written makes a read return the failure.
        Work whole;
        Resolution resolution(resources_, lock, whole);
        resolution.count_kernels = &count_kernels_;
        ListResolver(resources_, lock, resolution).add(recording);
        work.footprint.add(whole.footprint);
    } else if (part.is_last || !work.verdict) {
        return;
    }
    part.failure = part.failure ? part.failure : std::make_shared<std::optional<Error>>();
    work.verdict = [own = std::move(work.verdict), first = part.failure,
                    is_last = part.is_last](const SectionPlaces& places) {
        const std::optional<Error> error = own ? own(places) : std::nullopt;
        *first = *first ? *first : error;
        return is_last ? *first : std::nullopt;
    };
}

StepPlan CommandRunner::plan_steps(const Recording& recording) {
    std::vector<std::vector<MemoryAccess>> accesses(recording.commands.size());
    const auto attempt = [&] {
        const ReadLock lock = resources_.read();
        Work work;
        Resolution resolution(resources_, lock, work);
        resolution.count_kernels = &count_kernels_;
        ListResolver resolver(resources_, lock, resolution);
        for (std::size_t index = 0; index < accesses.size(); ++index) {
            const std::size_t known = work.accesses().size();
            resolver.add(recording, index);
            const std::span own = work.accesses().subspan(known);
            accesses[index].assign(own.begin(), own.end());
            if (std::holds_alternative<command::Barrier>(recording.commands[index])) {
                accesses[index].push_back({MemoryRegion::everything(), nullptr, true});
            }
        }
        return std::move(resolution.missing);
    };
    for (auto missing = attempt(); !missing.empty(); missing = attempt()) {
        std::ranges::for_each(missing, [&](const MissingVariant& each) { pipelines_.prepare(each); });
    }
    return {static_cast<std::uint32_t>(accesses.size()), recording.steps,
            [&](std::uint32_t index) { return std::span<const MemoryAccess>(accesses[index]); }};
}

TimelineValue CommandRunner::submit_range(ContextHandle context, const Recording& recording, NodeRange range,
                                          const SubmitSync& sync, Part* part) {
    // A long list that keeps a writer waiting starts again, and notes its inputs so that it can pause. If one of them
    // then changes, it starts a third time, and keeps the lock to its end.
    int restarts = 0;
    const auto try_to_commit = [&](Work& work, const Submitter::Commit& commit) -> std::set<MissingVariant> {
        constexpr std::size_t commands_between_pauses = 256;
        ReadLock lock = resources_.read();
        Resolution resolution(resources_, lock, work);
        resolution.lists_inputs = restarts == 1;
        resolution.count_kernels = &count_kernels_;
        ListResolver resolver(resources_, lock, resolution);
        resolver.add(sync.host_writes);
        for (std::size_t index = range.begin, watched = 0; index < range.end; ++index) {
            if ((index + 1) % commands_between_pauses == 0 && restarts < 2 && lock.keeps_a_writer_waiting() &&
                (restarts == 0 || !pause_resolving(resources_, lock, resolution, watched))) {
                ++restarts;
                return {};
            }
            if (!std::holds_alternative<command::Step>(recording.commands[index])) {
                resolver.add(recording, index);
            }
        }
        if (resolution.missing.empty()) {
            resolver.finish();
            part != nullptr ? pass_failure_on(lock, recording, *part, work) : void();
            resources_.add_shared_objects(lock, work);
            commit();
        }
        return std::move(resolution.missing);
    };
    const auto build = [&](Work& work, const Submitter::Commit& commit) {
        if (std::set<MissingVariant> missing = try_to_commit(work, commit); !missing.empty()) {
            throw CodeIsMissing(std::move(missing));
        }
    };
    for (;;) {
        try {
            return submitter_.submit(context, sync, std::ref(build));
        } catch (const CodeIsMissing& code) {
            std::ranges::for_each(code.variants, [&](const MissingVariant& each) { pipelines_.prepare(each); });
        }
    }
}

void CommandRunner::write_buffer(const HostWrite& write) { write.data.size() <= mib ? run(write) : host_.write(write); }

void CommandRunner::write_texture(const command::TextureWrite& write, std::span<const std::byte> data) {
    const auto [box, block] = [&] {
        const ReadLock lock = resources_.read();
        const TextureRecord& texture = resources_.get(lock, write.texture);
        return std::pair(box_of(texture, write.region), block_length(texture.texels().desc.format));
    }();
    const TexelLayout layout = layout_of_data(box, write.layout, data.size());
    // In pieces, so that neither a lock nor staging memory is held for all of a large one.
    box.for_each_band(4 * mib, [&, whole = box.true_size, step = block](TexelPosition at, Extent size) {
        size = {whole.width, std::min(size.height * step, whole.height - (at.y * step)), size.depth};
        command::TextureWrite part{write.texture, {}, {write.region.origin, size}, layout};
        part.region.origin.y += at.y * step;
        part.region.origin.z += at.z;
        part.layout.offset += (at.z * layout.slice_pitch) + (at.y * layout.row_pitch);
        run(part, data);
    });
}

TextureData describe_region(const Resources& resources, TextureHandle handle, const TextureRegion& region) {
    const ReadLock lock = resources.read();
    const TextureRecord& texture = resources.get(lock, handle);
    const TexelBox box = box_of(texture, region);
    return {texture.texels().desc.format, box.true_size, box.row_bytes(), box.row_bytes() * box.size.height};
}

TextureData CommandRunner::read_texture(TextureHandle handle, const TextureRegion& region) {
    TextureData data = describe_region(resources_, handle, region);
    data.bytes.resize(data.slice_pitch * data.size.depth);
    const BufferHandle landing = buffers_.create({.size = data.bytes.size(),
                                                  .kind = BufferKind::readback,
                                                  .flags = BufferFlags::uninitialized,
                                                  .name = "a texture's readback"});
    const Result<void> done = guarded([&] {
        run(command::TexelCopy{handle, landing, region, {}});
        host_.read(landing, 0, data.bytes);
    });
    resources_.destroy(landing);
    unwrap(done);
    return data;
}

}  // namespace ingot
