#pragma once

/// What a `CommandList` holds. Each dispatch carries its own pipeline and arguments, so commands can be read alone.

#include "support/failure.hpp"

#include <ingot/command_list.hpp>
#include <ingot/native.hpp>
#include <ingot/result.hpp>

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace ingot {

/// A run of elements in one of a recording's arrays.
struct Slice {
    std::size_t begin = 0;
    std::size_t count = 0;

    template <class Array>
    auto of(const Array& array) const {
        return std::span(array).subspan(begin, count);
    }
};

/// Where the GPU finds a dispatch's size.
struct CountsBuffer {
    BufferHandle buffer;
    std::uint64_t offset = 0;
    /// How many `uint`s there are. The other axes have a count of one.
    std::uint32_t axes = 3;
    /// Otherwise they count groups.
    bool are_threads = false;

    /// Throws unless there are one, two or three axes.
    static CountsBuffer of_threads(BufferHandle buffer, std::uint64_t offset, std::uint32_t axes);
    std::uint64_t bytes() const { return std::uint64_t{4} * axes; }
};

namespace command {

/// Whole words of a buffer, whatever its stride, for one of Ingot's own kernels.
struct BufferWords {
    BufferHandle buffer;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

/// A `Slice` is a broadcast's value, in `ArgumentsView::bytes`.
using Binding = std::variant<Unbound, BufferHandle, TextureHandle, BindlessIndex, Sampler, Slice, BufferWords>;

struct Arguments {
    Slice bindings;
    Slice words;
};

struct Item {
    Arguments arguments;
    Groups groups;
};

/// What each kind of dispatch has. A native command has no pipeline.
struct Header {
    PipelineHandle pipeline;
    Slice label;
    Slice sets;
    Slice buffers;
    Slice textures;
};

struct Direct {
    Header header;
    Item item;
};

struct Indirect {
    Header header;
    Arguments arguments;
    CountsBuffer counts;
};

struct Batch {
    Header header;
    Slice items;
};

struct Fill {
    BufferHandle buffer;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t pattern = 0;
};

struct Write {
    BufferHandle buffer;
    std::uint64_t offset = 0;
    Slice bytes;
};

struct Copy {
    BufferHandle source;
    std::uint64_t source_offset = 0;
    BufferHandle destination;
    std::uint64_t destination_offset = 0;
    std::uint64_t size = 0;
};

struct TextureClear {
    TextureHandle texture;
    Color color{};
    std::optional<TextureRegion> region;
};

struct TextureWrite {
    TextureHandle texture;
    Slice bytes;
    TextureRegion region;
    TexelLayout layout;
};

struct TextureCopy {
    TextureHandle source;
    TextureHandle destination;
    std::optional<TextureRegion> region;
    TexelPosition to;
};

/// Between a texture and a buffer.
struct TexelCopy {
    TextureHandle texture;
    BufferHandle buffer;
    TextureRegion region;
    TexelLayout layout;
    bool to_texture = false;
};

struct Barrier {};

struct Native {
    Header header;
    std::shared_ptr<const NativeCallback> callback;
};

struct Step {
    Header header;
    std::shared_ptr<const HostStepCallback> callback;
};

}  // namespace command

using Command = std::variant<command::Direct, command::Indirect, command::Batch, command::Fill, command::Write,
                             command::Copy, command::Barrier, command::Native, command::TextureClear,
                             command::TextureWrite, command::TextureCopy, command::TexelCopy, command::Step>;

/// One dispatch's arguments, wherever they are kept.
struct ArgumentsView {
    std::span<const command::Binding> bindings;
    std::span<const std::uint32_t> words;
    std::span<const std::byte> bytes;
};

struct Recording {
    std::vector<Command> commands;
    std::vector<command::Item> items;
    std::vector<command::Binding> bindings;
    std::vector<std::uint32_t> words;
    std::vector<SetUse> sets;
    std::vector<BufferUse> buffers;
    std::vector<TextureUse> textures;
    std::vector<std::byte> bytes;
    std::vector<char> labels;
    /// The buffers that `BufferSource`s have given.
    std::vector<std::shared_ptr<const void>> held;
    /// Whether a dispatch takes its number of threads from a buffer.
    bool has_thread_counts = false;
    /// The positions of the host steps.
    std::vector<std::uint32_t> steps;
    /// The first mistake found while recording.
    std::optional<Error> error;

    /// What the next dispatch gets.
    PipelineHandle pipeline;
    command::Arguments arguments;

    static const Recording& of(const CommandList& list);

    command::Arguments store(const ArgumentsView& given);
    /// For the current pipeline.
    command::Header store(const DispatchOptions& options);
    /// With the current pipeline and arguments.
    void add_indirect(const CountsBuffer& counts, const DispatchOptions& options);

    /// Keeps the first mistake, as one of the command that would have been next.
    void refuse(const Error& mistake);

    ArgumentsView view(const command::Arguments& stored) const {
        return {stored.bindings.of(bindings), stored.words.of(words), bytes};
    }
    DispatchOptions options(const command::Header& header) const {
        const auto label = header.label.of(labels);
        return {{label.data(), label.size()},
                header.sets.of(sets),
                header.buffers.of(buffers),
                header.textures.of(textures)};
    }
};

/// Keeps an exception from `step`, such as that of a copy which finds no memory, as the list's mistake.
template <class Step>
CommandList& CommandList::record(const Step& step) {
    Recording& into = recording();
    if (const Result<void> done = guarded([&] { step(into); }); !done) {
        into.refuse(done.error());
    }
    return *this;
}

inline bool is_empty(Groups groups) { return groups.x == 0 || groups.y == 0 || groups.z == 0; }

/// `dispatch "label" of "pipeline"`, with whichever of the two there is.
std::string describe_dispatch(std::string_view label, std::string_view pipeline);

}  // namespace ingot
