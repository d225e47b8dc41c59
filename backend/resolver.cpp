#include "backend/resolver.hpp"

#include "backend/dispatch_resolver.hpp"
#include "backend/texture_commands.hpp"
#include "support/basics.hpp"

namespace ingot {
namespace {

std::string describe(const DeviceCore& device, const Recording& recording, const Command& command) {
    const auto dispatch = [&](const auto& each) -> std::string {
        const command::Kernel& kernel = each.kernel;
        return describe_dispatch(recording.label(kernel), device.pipelines.contains(kernel.pipeline)
                                                              ? device.pipelines.get(kernel.pipeline)->name
                                                              : "");
    };
    return std::visit(
        Overloaded{[](const command::Fill& fill) { return std::string(fill.pattern == 0 ? "clear" : "fill"); },
                   [](const command::Write&) { return std::string("write"); },
                   [](const command::Copy&) { return std::string("copy"); },
                   [](const command::TextureClear&) { return std::string("clear_texture"); },
                   [](const command::TextureWrite&) { return std::string("write_texture"); },
                   [](const command::TextureCopy&) { return std::string("copy_texture"); },
                   [](const command::TexelCopy& copy) {
                       return std::string(copy.to_texture ? "copy_to_texture" : "copy_from_texture");
                   },
                   [](const command::Barrier&) { return std::string("barrier"); }, dispatch},
        command);
}

}  // namespace

void resolve(const DeviceCore& device, const command::Fill& fill, Job& job) {
    const BufferSpan span = span_of(job.see(device.buffers.get(fill.buffer).get()), fill.offset, fill.size);
    job.footprint.touch(span, true);
    if (job.work != nullptr) {
        job.work->fill(span.location(), span.size, fill.pattern);
    }
}

void resolve(const DeviceCore& device, const command::Copy& copy, Job& job) {
    const BufferSpan source = span_of(job.see(device.buffers.get(copy.source).get()), copy.source_offset, copy.size);
    const BufferSpan destination =
        span_of(job.see(device.buffers.get(copy.destination).get()), copy.destination_offset, source.size);
    job.footprint.touch(source, false);
    job.footprint.touch(destination, true);
    if (job.work != nullptr) {
        job.work->copy(source.location(), destination.location(), source.size);
    }
}

void resolve(const DeviceCore& device, const HostWrite& write, Job& job) {
    const BufferSpan span = span_of(*device.buffers.get(write.buffer), write.offset, write.data.size());
    job.footprint.touch(span, true);
    if (job.work != nullptr) {
        job.work->write(span.location(), write.data);
    }
}

void resolve(const DeviceCore& device, const Recording& recording, const Command& command, DispatchResolver& dispatches,
             Job& job) {
    std::visit(
        Overloaded{
            [&](const command::Fill& fill) { resolve(device, fill, job); },
            [&](const command::Copy& copy) { resolve(device, copy, job); },
            [&](const command::Write& write) {
                resolve(device, HostWrite{write.buffer, write.offset, write.bytes.of(recording.bytes)}, job);
            },
            [&](const command::TextureClear& clear) { resolve(device, clear, job); },
            [&](const command::TextureWrite& write) { resolve(device, write, write.bytes.of(recording.bytes), job); },
            [&](const command::TextureCopy& copy) { resolve(device, copy, job); },
            [&](const command::TexelCopy& copy) { resolve(device, copy, job); },
            [&](const command::Barrier&) { job.work->barrier(); },
            [&](const auto& dispatch) { dispatches.add(dispatch); }},
        command);
}

void resolve_list(const DeviceCore& device, const Recording& recording, std::span<const HostWrite> writes, Job& job) {
    for (std::size_t i = 0; i < writes.size(); ++i) {
        explained([&] { job.add_command([&] { resolve(device, writes[i], job); }); },
                  [&] { return fmt::format("host write {}", i); });
    }
    DispatchResolver dispatches(device, recording, job);
    for (std::size_t i = 0; i < recording.commands.size(); ++i) {
        const Command& command = recording.commands[i];
        explained([&] { job.add_command([&] { resolve(device, recording, command, dispatches, job); }); },
                  [&] { return fmt::format("command {}, {}", i, describe(device, recording, command)); });
    }
}

}  // namespace ingot
