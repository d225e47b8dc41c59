#pragma once

#include <ingot/buffer_desc.hpp>
#include <ingot/elements.hpp>
#include <ingot/export.hpp>
#include <ingot/handles.hpp>
#include <ingot/host_step.hpp>
#include <ingot/native.hpp>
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

/// A dispatch's size in thread groups. If any count is zero, the dispatch does nothing.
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

/// States how work uses a buffer or view. If the buffer is bound, `access` replaces the access from reflection, except
/// in a batch. If the buffer is not bound, the work reaches it through a handle.
struct BufferUse {
    BufferHandle buffer{};
    Access access = Access::read_write;
};

/// States how work uses a texture, as `BufferUse` does for a buffer.
struct TextureUse {
    TextureHandle texture{};
    Access access = Access::read_write;
};

struct DispatchOptions {
    /// Appears in errors, and as an NVTX range or a Vulkan debug label.
    std::string_view label{};
    /// These declare everything that the dispatch reaches through pointers, or through handles that are not parameters.
    /// A dispatch that can reach memory in those ways and declares nothing is ordered against all other work on the
    /// device.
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
/// Recording copies its arguments and checks nothing; `submit` checks the whole list before any of it runs. A list
/// keeps its tensors alive, but no buffer or pipeline. One thread may record at a time; many threads may submit a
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

    /// Maps to `cuLaunchKernel` or `vkCmdDispatch`.
    CommandList& dispatch(Groups groups, const DispatchOptions& options = {});

    /// Takes the group counts from three `uint`s at `offset`, a multiple of 4, when the GPU reaches this command.
    /// Counts past the limit skip the dispatch and fail the submission's `wait`. On CUDA, a resident grid loops over
    /// the groups. On Vulkan, a guard dispatch precedes `vkCmdDispatchIndirect`.
    CommandList& dispatch_indirect(BufferHandle counts, std::uint64_t offset = 0, const DispatchOptions& options = {});

    /// Takes the numbers of threads along the first `axes` axes from that many `uint`s at `offset`, a multiple of 4,
    /// and rounds them up to whole groups. A small kernel works out the group counts for a `dispatch_indirect`.
    CommandList& dispatch_indirect_threads(BufferHandle counts, std::uint64_t offset = 0, std::uint32_t axes = 1,
                                           const DispatchOptions& options = {});

    /// Runs dispatches of the current pipeline that do not depend on each other, in any order or at once. Maps to one
    /// `cuLaunchKernel`, or to `vkCmdDispatch`es with no barriers between them.
    CommandList& dispatch_batch(std::span<const BatchItem> items, const DispatchOptions& options = {});

    /// Records a dispatch whose parameters were set by name. It replaces the current pipeline and bindings.
    CommandList& add(const Dispatch& dispatch);

    /// Records dispatches of one pipeline as a batch, which has the first dispatch's label and the declarations of
    /// every dispatch.
    CommandList& add_batch(std::span<const Dispatch> dispatches);

    /// Zeroes any range of bytes. Maps to `cuMemsetD32Async` or `vkCmdFillBuffer`.
    CommandList& clear(BufferHandle buffer, std::uint64_t offset = 0, std::uint64_t size = to_end);

    /// Repeats `pattern` over any range of bytes, starting with its low byte.
    CommandList& fill(BufferHandle buffer, std::uint32_t pattern, std::uint64_t offset = 0,
                      std::uint64_t size = to_end);

    /// Copies `data` into the list, and writes it to the buffer through staging memory.
    CommandList& write(BufferHandle buffer, std::uint64_t offset, std::span<const std::byte> data);
    template <Elements Range>
    CommandList& write(BufferHandle buffer, std::uint64_t offset, const Range& data) {
        return write(buffer, offset, std::span<const std::byte>{std::as_bytes(std::span(data))});
    }

    /// Copies on the device; the ranges may overlap. `to_end` means the end of the source. Maps to `cuMemcpyAsync` or
    /// `vkCmdCopyBuffer`.
    CommandList& copy(BufferHandle source, std::uint64_t source_offset, BufferHandle destination,
                      std::uint64_t destination_offset, std::uint64_t size = to_end);

    // The next five commands map to `cuMemcpy3DAsync`, or to the `vkCmdCopy` commands for images. No command converts
    // between formats.

    /// Clears the region, or every level if no region is given.
    CommandList& clear_texture(TextureHandle texture, const Color& color = {},
                               const std::optional<TextureRegion>& region = {});
    /// Copies `data` into the list, and writes it to the texture.
    CommandList& write_texture(TextureHandle texture, std::span<const std::byte> data, const TextureRegion& region = {},
                               const TexelLayout& layout = {});
    template <Elements Range>
    CommandList& write_texture(TextureHandle texture, const Range& data, const TextureRegion& region = {},
                               const TexelLayout& layout = {}) {
        return write_texture(texture, std::span<const std::byte>{std::as_bytes(std::span(data))}, region, layout);
    }
    /// The formats must be the same apart from sRGB encoding, and the regions must not overlap. With no region, every
    /// level of the source goes to the same level of a destination of the same size.
    CommandList& copy_texture(TextureHandle source, TextureHandle destination,
                              const std::optional<TextureRegion>& region = {}, const TexelPosition& to = {});
    CommandList& copy_to_texture(BufferHandle source, TextureHandle destination, const TextureRegion& region = {},
                                 const TexelLayout& layout = {});
    CommandList& copy_from_texture(TextureHandle source, BufferHandle destination, const TextureRegion& region = {},
                                   const TexelLayout& layout = {});

    /// Calls `callback` during each `submit`, to record work of your own between the other commands. `options` declares
    /// what that work touches; with no declarations it is ordered against all other work. The callback must not call
    /// Ingot. If it returns an error, the rest of the list still runs, and `wait` returns the error.
    CommandList& native(NativeCallback callback, const DispatchOptions& options = {});

    /// Calls `callback` during each `submit`, between the submissions of the commands that conflict with `options`. The
    /// list then takes several timeline values, and `submit` returns the last.
    CommandList& host_step(HostStepCallback callback, const DispatchOptions& options = {});

    /// Orders all earlier commands before all later ones. Ingot derives the barriers that bindings and handles need;
    /// this command is for memory that Ingot cannot see. It does nothing on CUDA, and maps to `vkCmdPipelineBarrier` on
    /// Vulkan.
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
