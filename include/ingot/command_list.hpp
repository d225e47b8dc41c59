#pragma once

#include <ingot/buffer_desc.hpp>
#include <ingot/elements.hpp>
#include <ingot/export.hpp>
#include <ingot/handles.hpp>
#include <ingot/reflection.hpp>
#include <ingot/texture_desc.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

namespace ingot {

class Dispatch;
struct Recording;

/// A dispatch's size in thread groups. A zero makes it do nothing.
struct Groups {
    std::uint32_t x = 1;
    std::uint32_t y = 1;
    std::uint32_t z = 1;

    friend bool operator==(const Groups&, const Groups&) = default;
};

/// Leaves out a parameter that the compiled code never uses.
struct Unbound {};

/// What one binding gets: a buffer or texture by handle or by bindless index, a sampler, or a broadcast value.
using Binding = std::variant<Unbound, BufferHandle, TextureHandle, BindlessIndex, Sampler, std::span<const std::byte>>;

/// Says that a dispatch reaches a set's buffers through handles.
struct SetUse {
    ResourceSetHandle set{};
    Access access = Access::read_write;
};

/// States how work uses a buffer or view. For a bound one it replaces what reflection says; any other is one that the
/// work reaches through a handle. In a batch it never replaces anything.
struct BufferUse {
    BufferHandle buffer{};
    Access access = Access::read_write;
};

/// The same for a texture.
struct TextureUse {
    TextureHandle texture{};
    Access access = Access::read_write;
};

struct DispatchOptions {
    /// Appears in errors, and as an NVTX range or a Vulkan debug label.
    std::string_view label{};
    /// All that the dispatch reaches through pointers, or handles that are no parameters. If it can do that and
    /// declares nothing, it is ordered against all other work on the device.
    std::span<const SetUse> sets{};
    std::span<const BufferUse> buffers{};
    std::span<const TextureUse> textures{};
};

/// One dispatch of a batch.
struct BatchItem {
    std::span<const Binding> bindings{};
    std::span<const std::uint32_t> words{};
    Groups groups{};
};

/// Commands that act as if run in order, and can be submitted any number of times, on any context of their device.
///
/// Recording copies what it is given and checks nothing; `submit` checks the whole list before any of it runs.
/// A list keeps its tensors alive, but no buffer or pipeline. One thread may record at a time; many may submit a
/// finished list.
class INGOT_API CommandList {
public:
    CommandList();
    CommandList(const CommandList& other);
    CommandList(CommandList&& other) noexcept;
    CommandList& operator=(const CommandList& other);
    CommandList& operator=(CommandList&& other) noexcept;
    ~CommandList();

    /// Chooses the pipeline of the dispatches that follow.
    CommandList& set_pipeline(PipelineHandle pipeline);

    /// Gives the dispatches that follow their bindings and user words, each in declaration order.
    CommandList& bind(std::span<const Binding> bindings, std::span<const std::uint32_t> words = {});
    CommandList& bind(std::initializer_list<Binding> bindings, std::initializer_list<std::uint32_t> words = {}) {
        return bind(std::span{bindings}, std::span{words});
    }

    /// `cuLaunchKernel` or `vkCmdDispatch`.
    CommandList& dispatch(Groups groups, const DispatchOptions& options = {});

    /// Takes the group counts from three `uint`s at `offset`, a multiple of 4, when the GPU gets there. Counts past
    /// the limit skip the dispatch and fail the submission's `wait`.
    /// A resident grid that loops over the groups, or a guard dispatch and `vkCmdDispatchIndirect`.
    CommandList& dispatch_indirect(BufferHandle counts, std::uint64_t offset = 0, const DispatchOptions& options = {});

    /// Runs dispatches of the current pipeline that do not depend on each other, in any order or at once.
    /// One `cuLaunchKernel`, or `vkCmdDispatch`es with no barriers between them.
    CommandList& dispatch_batch(std::span<const BatchItem> items, const DispatchOptions& options = {});

    /// Records a dispatch whose parameters were set by name. It replaces the current pipeline and bindings.
    CommandList& add(const Dispatch& dispatch);

    /// Records dispatches of one pipeline as a batch, with the first one's label and the declarations of all.
    CommandList& add_batch(std::span<const Dispatch> dispatches);

    /// Zeroes any range of bytes. `cuMemsetD32Async` or `vkCmdFillBuffer`.
    CommandList& clear(BufferHandle buffer, std::uint64_t offset = 0, std::uint64_t size = to_end);

    /// Repeats `pattern` over any range of bytes, starting with its low byte.
    CommandList& fill(BufferHandle buffer, std::uint32_t pattern, std::uint64_t offset = 0,
                      std::uint64_t size = to_end);

    /// Writes bytes that the list keeps a copy of, through staging memory.
    CommandList& write(BufferHandle buffer, std::uint64_t offset, std::span<const std::byte> data);
    template <Elements Range>
    CommandList& write(BufferHandle buffer, std::uint64_t offset, const Range& data) {
        return write(buffer, offset, std::span<const std::byte>{std::as_bytes(std::span(data))});
    }

    /// Copies on the device; the ranges may overlap. `to_end` means the end of the source.
    /// `cuMemcpyAsync` or `vkCmdCopyBuffer`.
    CommandList& copy(BufferHandle source, std::uint64_t source_offset, BufferHandle destination,
                      std::uint64_t destination_offset, std::uint64_t size = to_end);

    // These five are `cuMemcpy3DAsync`, or one of the `vkCmdCopy` commands for images. None converts between formats.

    /// With no region, every level.
    CommandList& clear_texture(TextureHandle texture, const Color& color = {},
                               const std::optional<TextureRegion>& region = {});
    /// Writes texels that the list keeps a copy of.
    CommandList& write_texture(TextureHandle texture, std::span<const std::byte> data, const TextureRegion& region = {},
                               const TexelLayout& layout = {});
    template <Elements Range>
    CommandList& write_texture(TextureHandle texture, const Range& data, const TextureRegion& region = {},
                               const TexelLayout& layout = {}) {
        return write_texture(texture, std::span<const std::byte>{std::as_bytes(std::span(data))}, region, layout);
    }
    /// The formats must be the same, but for sRGB, and the regions must not overlap. With no region, every level of the
    /// source goes to the same level of a destination of the same size.
    CommandList& copy_texture(TextureHandle source, TextureHandle destination,
                              const std::optional<TextureRegion>& region = {}, const TexelPosition& to = {});
    CommandList& copy_to_texture(BufferHandle source, TextureHandle destination, const TextureRegion& region = {},
                                 const TexelLayout& layout = {});
    CommandList& copy_from_texture(TextureHandle source, BufferHandle destination, const TextureRegion& region = {},
                                   const TexelLayout& layout = {});

    /// Orders all earlier commands before all later ones. Ingot derives the barriers that bindings and handles need;
    /// this is for memory that it cannot see. Nothing on CUDA, `vkCmdPipelineBarrier` on Vulkan.
    CommandList& barrier();

    /// Drops the commands and keeps the memory.
    void reset();
    bool empty() const;

private:
    friend struct Recording;
    Recording& recording();
    template <class Step>
    CommandList& record(const Step& step);

    std::unique_ptr<Recording> recording_;
};

}  // namespace ingot
