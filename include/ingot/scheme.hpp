#pragma once

#include <ingot/device.hpp>
#include <ingot/exchange.hpp>
#include <ingot/native.hpp>
#include <ingot/node.hpp>
#include <ingot/scheme_resources.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <string_view>

namespace ingot {

namespace detail {
struct SchemeState;
}

struct SchemeOptions {
    /// Appears in errors, traces and profilers.
    std::string name{};
    /// The context that the scheme runs on; by default, the device's first context.
    std::optional<Context> context{};
    /// Measures each node's GPU time on every submission. It slows small nodes down.
    bool timing = false;
    /// Lets neighbouring dispatches run as one kernel where that is proved to give the same bits.
    bool fusion = true;
};

/// Each submission counts as exactly one recording, patch or replay.
struct SchemeCounters {
    /// Submissions that built a new CUDA graph, or Vulkan command buffer, because nodes or their order had changed.
    std::uint64_t recordings = 0;
    /// Submissions that changed some nodes of the existing recording.
    std::uint64_t patches = 0;
    /// Submissions that ran the existing recording unchanged.
    std::uint64_t replays = 0;
    /// How often the scheme has taken device memory: for transients, counts and arguments.
    std::uint64_t allocations = 0;
    /// The memory that the scheme's transients take now.
    std::uint64_t transient_bytes = 0;
    /// How often the scheme has changed over to fused kernels, or back. That counts nowhere else.
    std::uint64_t fusion_switches = 0;
    /// How many nodes of the latest submission ran as parts of fused kernels.
    std::uint64_t fused_nodes = 0;
};

/// A retained graph of nodes: recorded at the first `submit`, and replayed from then on.
///
/// Nodes act as if run in the order that they were added. Two nodes are ordered only if their bytes overlap and at
/// least one node writes; other nodes may run at once. Work on other contexts that binds or declares the same bytes is
/// ordered too.
///
/// Building never fails; `submit` reports mistakes, and a refused submission runs nothing. A scheme picks up a resized
/// buffer. It keeps its pipelines alive but no buffer, so a destroyed buffer is an error. A `Scheme` is a shared
/// reference: a copy refers to the same scheme. A scheme, the schemes that it includes and all the objects that they
/// hand out, except a `Claim`, are for one thread at a time.
class INGOT_API Scheme {
public:
    /// After its groups are unrolled, a scheme has at most this many nodes.
    static constexpr std::uint32_t max_nodes = 1U << 20;

    explicit Scheme(const Device& device, const SchemeOptions& options = {});

    const Device& device() const;

    // Nodes. An error about a node says which of the nodes of that name it is, and gives `where`. A function that adds
    // nodes for its caller can pass its own caller's location on.

    /// A direct or indirect dispatch.
    Node node(std::string_view name, const ComputePipeline& pipeline,
              std::source_location where = std::source_location::current());
    /// These four act like the `CommandList` commands.
    Node batch(std::string_view name, std::span<const Dispatch> dispatches,
               std::source_location where = std::source_location::current());
    Node copy(std::string_view name, const Resource& source, std::uint64_t source_offset, const Resource& destination,
              std::uint64_t destination_offset, std::uint64_t size = to_end,
              std::source_location where = std::source_location::current());
    Node fill(std::string_view name, const Resource& destination, std::uint32_t pattern, std::uint64_t offset = 0,
              std::uint64_t size = to_end, std::source_location where = std::source_location::current());
    Node clear(std::string_view name, const Resource& destination, std::uint64_t offset = 0,
               std::uint64_t size = to_end, std::source_location where = std::source_location::current());
    /// These four also act like the `CommandList` commands.
    Node clear_texture(std::string_view name, const Resource& destination, const Color& color = {},
                       const std::optional<TextureRegion>& region = {},
                       std::source_location where = std::source_location::current());
    Node copy_texture(std::string_view name, const Resource& source, const Resource& destination,
                      const std::optional<TextureRegion>& region = {}, const TexelPosition& to = {},
                      std::source_location where = std::source_location::current());
    Node copy_to_texture(std::string_view name, const Resource& source, const Resource& destination,
                         const TextureRegion& region = {}, const TexelLayout& layout = {},
                         std::source_location where = std::source_location::current());
    Node copy_from_texture(std::string_view name, const Resource& source, const Resource& destination,
                           const TextureRegion& region = {}, const TexelLayout& layout = {},
                           std::source_location where = std::source_location::current());
    /// Work that `callback` records itself, once for each recording. `Node::uses` declares the node's buffers; a node
    /// that declares nothing is ordered against every other node. If a declared buffer moves or changes size, the
    /// scheme is recorded again.
    Node native(std::string_view name, NativeCallback callback,
                std::source_location where = std::source_location::current());
    /// A node that calls `callback` during every `submit`, as `CommandList::host_step` does. It declares its buffers as
    /// a native node does, and cannot be in a group whose count the GPU reads.
    Node host_step(std::string_view name, HostStepCallback callback,
                   std::source_location where = std::source_location::current());

    // Composition

    /// Adds all of another scheme's nodes here, with its transients, deposits and withdrawals. Later changes to `other`
    /// show here too. `other` must belong to the same device; its context and options do not matter.
    void include(const Scheme& other);
    /// Repeats the nodes that `body` adds to this scheme. `body` is called once, now, and may throw. A count of zero
    /// skips the nodes.
    Repeat repeat(std::uint32_t count, const std::function<void(const Repeat&)>& body);
    /// Repeats nodes for a count that the GPU reads. Such a group cannot hold a native node, a host step, or a clear or
    /// copy of texels. Its copies and fills must cover whole, aligned words, and a copy's ranges must not overlap. Each
    /// round must swap a pair of textures an even number of times. If the group swaps a pair of buffers, both buffers
    /// must have the same size.
    Repeat repeat(const GpuCount& count, const std::function<void(const Repeat&)>& body,
                  std::source_location where = std::source_location::current());
    /// Repeats nodes until a flag in GPU memory is zero, but at most `max` times. The GPU reads the flag before each
    /// round. The rules are those of a group whose count the GPU reads.
    Repeat repeat_while(const GpuFlag& flag, std::uint32_t max, const std::function<void(const Repeat&)>& body,
                        std::source_location where = std::source_location::current());
    /// Runs the nodes that `body` adds only if the flag is not zero when the GPU reaches them, under the same rules.
    void when(const GpuFlag& flag, const std::function<void()>& body,
              std::source_location where = std::source_location::current());
    /// Makes the pair's next side its current side, for the nodes that follow.
    void swap(const PingPong& pair);
    /// Calls `body`, and returns its result. If that is an error, the scheme loses the nodes, groups, swaps and
    /// included schemes that `body` added, so that an operation of several nodes is added whole or not at all.
    Result<void> try_add(const std::function<Result<void>()>& body);

    // Memory, and exchange with the host

    Transient transient(const TransientDesc& desc);
    /// `desc` gives everything but the size and the stride.
    template <class T>
    Transient transient(std::uint64_t count, TransientDesc desc = {}) {
        desc.size = detail::size_in_bytes<T>(count);
        desc.stride = sizeof(T);
        return transient(desc);
    }
    /// Makes a deposit into a buffer, a view, or a side of a pair of buffers as it stands at the start of the
    /// submission.
    Deposit deposit(const Resource& buffer);
    /// A side of a pair is taken as it stands at the end of the submission.
    Withdrawal withdraw(const Resource& resource, std::uint64_t offset = 0, std::uint64_t size = to_end);
    /// Withdraws only as many elements from the start of the range as the GPU says, or all that the range holds if the
    /// GPU says more.
    Withdrawal withdraw(const Resource& resource, const GpuLength& length, std::uint64_t offset = 0,
                        std::uint64_t size = to_end);
    /// These three take a contiguous tensor, keep the tensor alive, and follow a slice that moves.
    Deposit deposit(const Tensor& tensor);
    Withdrawal withdraw(const Tensor& tensor);
    /// Unless `length` has an element size, it counts indices of the tensor's first axis.
    Withdrawal withdraw(const Tensor& tensor, const GpuLength& length);
    /// The region's rows come with no gaps.
    Withdrawal withdraw_texture(const Resource& texture, const TextureRegion& region = {});

    // Running and inspecting the scheme

    Result<Submission> submit(const SubmitSync& sync = {});
    SchemeCounters counters() const;
    /// Returns the nodes that the next submission would run, in the DOT language, with an edge `n1 -> n2` for each
    /// ordering that no other edges imply. Nodes are numbered from 0, in order, with groups unrolled. The nodes of a
    /// fused kernel are in a cluster.
    Result<std::string> graphviz();
    /// Fuses all that can be fused in the scheme as it is now, and waits until the kernels are compiled. Without this
    /// call, a scheme runs unfused until they are.
    Result<void> wait_for_fusion();
    /// Says why two nodes are not parts of one fused kernel, or returns an empty string if they are. For nodes in a
    /// repeated group, it answers for the first round.
    Result<std::string> why_not_fused(const Node& first, const Node& second);

private:
    Repeat add_group(const detail::RepeatState& desc, const std::function<void(const Repeat&)>& body);

    detail::Shared<detail::SchemeState> state_;
};

}  // namespace ingot
