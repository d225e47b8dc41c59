#include "commands/recording.hpp"
#include "support/basics.hpp"

#include <fmt/core.h>

namespace ingot {
namespace {

template <class T, class Source>
Slice append(std::vector<T>& array, const Source& source) {
    const Slice slice{array.size(), source.size()};
    array.insert(array.end(), source.begin(), source.end());
    return slice;
}

command::Arguments store_arguments(Recording& recording, std::span<const Binding> bindings,
                                   std::span<const std::uint32_t> words) {
    const Slice slice{recording.bindings.size(), bindings.size()};
    for (const Binding& binding : bindings) {
        std::visit(Overloaded{[&](std::span<const std::byte> value) {
                                  recording.bindings.emplace_back(append(recording.bytes, value));
                              },
                              [&](auto buffer) { recording.bindings.emplace_back(buffer); }},
                   binding);
    }
    return {slice, append(recording.words, words)};
}

}  // namespace

CountsBuffer CountsBuffer::of_threads(BufferHandle buffer, std::uint64_t offset, std::uint32_t axes) {
    if (axes < 1 || axes > 3) {
        fail(ErrorCode::invalid_argument, "a dispatch takes its numbers of threads for 1, 2 or 3 axes, not for {}",
             axes);
    }
    return {buffer, offset, axes, true};
}

const Recording& Recording::of(const CommandList& list) {
    static const Recording empty;
    return list.recording_ ? *list.recording_ : empty;
}

command::Arguments Recording::store(const ArgumentsView& given) {
    const command::Arguments stored{append(bindings, given.bindings), append(words, given.words)};
    for (command::Binding& binding : std::span(bindings).last(given.bindings.size())) {
        if (const auto* value = std::get_if<Slice>(&binding)) {
            binding = append(bytes, value->of(given.bytes));
        }
    }
    return stored;
}

command::Header Recording::store(const DispatchOptions& options) {
    return {pipeline, append(labels, options.label), append(sets, options.sets), append(buffers, options.buffers),
            append(textures, options.textures)};
}

void Recording::add_indirect(const CountsBuffer& counts, const DispatchOptions& options) {
    commands.emplace_back(command::Indirect{store(options), arguments, counts});
    has_thread_counts = has_thread_counts || counts.are_threads;
}

void Recording::refuse(const Error& mistake) {
    if (!error) {
        error = {mistake.code, fmt::format("command {}, {}", commands.size(), mistake.message)};
    }
}

std::string describe_dispatch(std::string_view label, std::string_view pipeline) {
    return fmt::format("dispatch{}{}", label.empty() ? "" : fmt::format(" \"{}\"", label),
                       pipeline.empty() ? "" : fmt::format(" of \"{}\"", pipeline));
}

CommandList::CommandList() = default;
CommandList::CommandList(const CommandList& other) {
    record([&](Recording& into) { into = Recording::of(other); });
}
CommandList::CommandList(CommandList&& other) noexcept = default;
CommandList& CommandList::operator=(CommandList&& other) noexcept = default;
CommandList::~CommandList() = default;

CommandList& CommandList::operator=(const CommandList& other) {
    *this = CommandList(other);
    return *this;
}

Recording& CommandList::recording() {
    if (!recording_) {
        recording_ = std::make_unique<Recording>();
    }
    return *recording_;
}

CommandList& CommandList::set_pipeline(PipelineHandle pipeline) {
    recording().pipeline = pipeline;
    return *this;
}

CommandList& CommandList::bind(std::span<const Binding> bindings, std::span<const std::uint32_t> words) {
    return record([&](Recording& into) { into.arguments = store_arguments(into, bindings, words); });
}

CommandList& CommandList::dispatch(Groups groups, const DispatchOptions& options) {
    return record([&](Recording& into) {
        into.commands.emplace_back(command::Direct{into.store(options), {into.arguments, groups}});
    });
}

CommandList& CommandList::dispatch_indirect(BufferHandle counts, std::uint64_t offset, const DispatchOptions& options) {
    return record([&](Recording& into) { into.add_indirect({counts, offset}, options); });
}

CommandList& CommandList::dispatch_indirect_threads(BufferHandle counts, std::uint64_t offset, std::uint32_t axes,
                                                    const DispatchOptions& options) {
    return record([&](Recording& into) { into.add_indirect(CountsBuffer::of_threads(counts, offset, axes), options); });
}

CommandList& CommandList::dispatch_batch(std::span<const BatchItem> items, const DispatchOptions& options) {
    return record([&](Recording& into) {
        const Slice slice{into.items.size(), items.size()};
        for (const BatchItem& item : items) {
            into.items.push_back({store_arguments(into, item.bindings, item.words), item.groups});
        }
        into.commands.emplace_back(command::Batch{into.store(options), slice});
    });
}

CommandList& CommandList::clear(BufferHandle buffer, std::uint64_t offset, std::uint64_t size) {
    return fill(buffer, 0, offset, size);
}

CommandList& CommandList::fill(BufferHandle buffer, std::uint32_t pattern, std::uint64_t offset, std::uint64_t size) {
    return record([&](Recording& into) { into.commands.emplace_back(command::Fill{buffer, offset, size, pattern}); });
}

CommandList& CommandList::write(BufferHandle buffer, std::uint64_t offset, std::span<const std::byte> data) {
    return record(
        [&](Recording& into) { into.commands.emplace_back(command::Write{buffer, offset, append(into.bytes, data)}); });
}

CommandList& CommandList::copy(BufferHandle source, std::uint64_t source_offset, BufferHandle destination,
                               std::uint64_t destination_offset, std::uint64_t size) {
    return record([&](Recording& into) {
        into.commands.emplace_back(command::Copy{source, source_offset, destination, destination_offset, size});
    });
}

CommandList& CommandList::clear_texture(TextureHandle texture, const Color& color,
                                        const std::optional<TextureRegion>& region) {
    return record([&](Recording& into) { into.commands.emplace_back(command::TextureClear{texture, color, region}); });
}

CommandList& CommandList::write_texture(TextureHandle texture, std::span<const std::byte> data,
                                        const TextureRegion& region, const TexelLayout& layout) {
    return record([&](Recording& into) {
        into.commands.emplace_back(command::TextureWrite{texture, append(into.bytes, data), region, layout});
    });
}

CommandList& CommandList::copy_texture(TextureHandle source, TextureHandle destination,
                                       const std::optional<TextureRegion>& region, const TexelPosition& to) {
    return record(
        [&](Recording& into) { into.commands.emplace_back(command::TextureCopy{source, destination, region, to}); });
}

CommandList& CommandList::copy_to_texture(BufferHandle source, TextureHandle destination, const TextureRegion& region,
                                          const TexelLayout& layout) {
    return record([&](Recording& into) {
        into.commands.emplace_back(command::TexelCopy{destination, source, region, layout, true});
    });
}

CommandList& CommandList::copy_from_texture(TextureHandle source, BufferHandle destination, const TextureRegion& region,
                                            const TexelLayout& layout) {
    return record([&](Recording& into) {
        into.commands.emplace_back(command::TexelCopy{source, destination, region, layout, false});
    });
}

CommandList& CommandList::native(NativeCallback callback, const DispatchOptions& options) {
    return record([&](Recording& into) {
        if (!callback) {
            fail(ErrorCode::invalid_argument, "native: its callback is empty");
        }
        into.commands.emplace_back(
            command::Native{into.store(options), std::make_shared<const NativeCallback>(std::move(callback))});
    });
}

CommandList& CommandList::host_step(HostStepCallback callback, const DispatchOptions& options) {
    return record([&](Recording& into) {
        if (!callback) {
            fail(ErrorCode::invalid_argument, "host_step: its callback is empty");
        }
        into.steps.push_back(static_cast<std::uint32_t>(into.commands.size()));
        into.commands.emplace_back(
            command::Step{into.store(options), std::make_shared<const HostStepCallback>(std::move(callback))});
    });
}

CommandList& CommandList::barrier() {
    return record([&](Recording& into) { into.commands.emplace_back(command::Barrier{}); });
}

void CommandList::reset() {
    Recording& all = recording();
    const auto clear_all = [](auto&... arrays) { (arrays.clear(), ...); };
    clear_all(all.commands, all.items, all.bindings, all.words, all.sets, all.buffers, all.textures, all.bytes,
              all.labels, all.held, all.steps);
    all.has_thread_counts = false;
    all.error.reset();
    all.pipeline = {};
    all.arguments = {};
}

bool CommandList::empty() const { return Recording::of(*this).commands.empty(); }

}  // namespace ingot
