#include "backend/resolve/list_resolver.hpp"

#include "backend/resolve/transfers.hpp"
#include "support/basics.hpp"

namespace ingot {

void ListResolver::add(std::span<const HostWrite> writes) {
    for (std::size_t i = 0; i < writes.size(); ++i) {
        explained([&] { resolve(writes[i], resolution_); }, [&] { return fmt::format("host write {}", i); });
    }
}

void ListResolver::add(const Recording& recording) {
    for (std::size_t index = 0; index < recording.commands.size(); ++index) {
        add(recording, index);
    }
}

void ListResolver::add(const Recording& recording, std::size_t index) {
    const Command& command = recording.commands[index];
    const Overloaded add_command{
        [&](const command::Direct& direct) {
            dispatches_.add_direct(direct.header.pipeline, recording.options(direct.header),
                                   recording.view(direct.item.arguments), direct.item.groups,
                                   DispatchResolver::IfEmpty::drop);
        },
        [&](const command::Indirect& indirect) {
            dispatches_.add_indirect(indirect.header.pipeline, recording.options(indirect.header),
                                     recording.view(indirect.arguments), indirect.counts);
        },
        [&](const command::Batch& batch) { dispatches_.add_batch(recording, batch); },
        [&](const command::Native& native) { add_native(native, recording.options(native.header), index); },
        [&](const command::Step& step) {
            dispatches_.declare(recording.options(step.header));
            resolution_.work.barrier();
        },
        [&](const command::Write& write) {
            resolve(HostWrite{write.buffer, write.offset, write.bytes.of(recording.bytes)}, resolution_);
        },
        [&](const command::TextureWrite& write) { resolve(write, write.bytes.of(recording.bytes), resolution_); },
        [&](const command::Barrier&) { resolution_.work.barrier(); },
        [&](const auto& transfer) { resolve(transfer, resolution_); }};
    explained([&] { std::visit(add_command, command); },
              [&] { return fmt::format("command {}, {}", index, describe(recording, command)); });
}

// A queue can try again after it has run out of memory, but any other error from it would lose the device.
void ListResolver::add_native(const command::Native& native, const DispatchOptions& options, std::size_t index) {
    if (!resolution_.device().runs_native_commands) {
        fail(ErrorCode::unsupported, "the {} backend has no native commands", resolution_.device().adapter.backend);
    }
    if (!native_error_) {
        native_error_ = std::make_shared<NativeError>();
    }
    const auto call = [callback = native.callback, first = native_error_, index](const NativeRecording& recording) {
        Result<void> done = guarded([&] { unwrap((*callback)(recording)); });
        if (done || done.error().code == ErrorCode::out_of_memory) {
            return done;
        }
        const std::scoped_lock lock(first->mutex);
        first->error = first->error.value_or(
            Error{done.error().code, fmt::format("command {}, native: {}", index, done.error().message)});
        return Result<void>();
    };
    dispatches_.add_native(std::make_shared<const NativeCallback>(call), options);
}

void ListResolver::finish() {
    Work& work = resolution_.work;
    if (resolution_.reports.empty() && !native_error_) {
        return;
    }
    work.verdict = [reader = ReportReader(resources_, lock_), reports = std::move(resolution_.reports),
                    prints = work.size(Section::prints) != 0,
                    native = native_error_](const SectionPlaces& places) -> std::optional<Error> {
        const driver::Location records = places[Section::reports];
        std::optional<Error> error =
            reports.empty() ? std::nullopt
                            : reader.read(reports, {records, prints ? places[Section::prints] : driver::Location{},
                                                    records.address()});
        if (native) {
            const std::scoped_lock lock(native->mutex);
            return native->error ? native->error : error;
        }
        return error;
    };
}

std::string ListResolver::describe(const Recording& recording, const Command& command) const {
    const auto dispatch = [&](const auto& each) -> std::string {
        const PipelineHandle pipeline = each.header.pipeline;
        return describe_dispatch(recording.options(each.header).label,
                                 resources_.contains(lock_, pipeline) ? resources_.get(lock_, pipeline).name : "");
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
                   [](const command::Native&) { return std::string("native"); },
                   [](const command::Step&) { return std::string("host_step"); },
                   [](const command::Barrier&) { return std::string("barrier"); }, dispatch},
        command);
}

}  // namespace ingot
