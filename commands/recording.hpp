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

namespace command {

/// A `Slice` is a broadcast's value, in `Recording::bytes`.
using Binding = std::variant<Unbound, BufferHandle, TextureHandle, BindlessIndex, Sampler, Slice>;

struct Arguments {
    Slice bindings;
    Slice words;
};

struct Item {
    Arguments arguments;
    Groups groups;
};

struct Kernel {
    PipelineHandle pipeline;
    Slice label;
    Slice sets;
    Slice buffers;
    Slice textures;
};

struct Direct {
    Kernel kernel;
    Item item;
};

struct Indirect {
    Kernel kernel;
    Arguments arguments;
    BufferHandle counts;
    std::uint64_t offset = 0;
};

struct Batch {
    Kernel kernel;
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

/// A scheme's native node, or a tensor operation's call of a CUDA library. Its kernel has no pipeline.
struct Native {
    Kernel kernel;
    std::shared_ptr<const NativeCallback> callback;
};

}  // namespace command

using Command = std::variant<command::Direct, command::Indirect, command::Batch, command::Fill, command::Write,
                             command::Copy, command::Barrier, command::Native, command::TextureClear,
                             command::TextureWrite, command::TextureCopy, command::TexelCopy>;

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
    /// The pipelines of indirect dispatches and of batches, each once.
    std::vector<PipelineHandle> indirect_pipelines;
    std::vector<PipelineHandle> batch_pipelines;
    /// The memory of the tensors that are bound.
    std::vector<std::shared_ptr<const void>> held;
    /// The first mistake found while recording.
    std::optional<Error> error;

    /// What the next dispatch gets.
    PipelineHandle pipeline;
    command::Arguments arguments;

    static const Recording& of(const CommandList& list);
    static void add_native(CommandList& list, std::shared_ptr<const NativeCallback> callback,
                           const DispatchOptions& options);

    /// Keeps the first mistake, as one of the command that would have been next.
    void refuse(const Error& mistake);

    std::string_view label(const command::Kernel& kernel) const {
        const auto text = kernel.label.of(labels);
        return {text.data(), text.size()};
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
