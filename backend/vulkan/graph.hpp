#pragma once

#include "backend/vulkan/recorder.hpp"

#include <list>
#include <map>
#include <mutex>

namespace ingot::vulkan {

/// Reusable command buffers. Operations go in the earliest level that their dependencies allow, with one barrier
/// between levels.
///
/// A pending command buffer cannot change, so an update records a fresh one. To keep that short, the graph starts as
/// one command buffer, and each stretch of operations that has been updated gets a command buffer of its own.
class Graph final : public driver::Graph {
public:
    Graph(const Device& device, const driver::GraphDesc& desc);

    Result<bool> update(const driver::GraphDesc& desc, std::span<const std::uint32_t> changed) override;
    std::shared_ptr<const void> in_use() const override { return in_use_; }
    void add_commands(std::vector<VkCommandBuffer>& commands) const;

private:
    struct Recording {
        Recording(VkCommandBuffer buffer, const DeviceApi& api) : commands(buffer), descriptors(api) {}

        VkCommandBuffer commands;
        DescriptorArena descriptors;
    };
    /// A lease ends on the thread that sees its last replay complete.
    struct Recordings {
        std::mutex mutex;
        std::list<Recording> leased;
        std::list<Recording> spare;
    };
    /// Makes its recording spare as it is destroyed.
    using Lease = std::shared_ptr<Recording>;

    void order_by_level(const driver::GraphDesc& desc);
    void record_native(const driver::Native& native);
    /// Records the segments that have no command buffer.
    void record_segments(const driver::GraphDesc& desc);
    Lease record_segment(const driver::GraphDesc& desc, std::uint32_t begin, std::uint32_t end);
    Lease take_recording();

    const Device& device_;
    CommandPool pool_;
    /// A later graph can share the native operations' command buffers. Null if there are none.
    std::shared_ptr<const CommandPool> native_pool_;
    GraphParts parts_;
    Scope scope_;
    /// The operations that do something, in the order that they are recorded in.
    std::vector<std::uint32_t> sequence_;
    /// For each of those, whether a barrier comes before it, and whether the level before that wrote a condition.
    std::vector<bool> starts_level_;
    std::vector<bool> follows_decision_;
    /// For each operation, where it is in the sequence.
    std::vector<std::uint32_t> positions_;
    /// By where in the sequence each starts.
    std::map<std::uint32_t, Lease> segments_{{0, nullptr}};
    std::shared_ptr<const std::vector<Lease>> in_use_;
    std::shared_ptr<Recordings> recordings_ = std::make_shared<Recordings>();
};

}  // namespace ingot::vulkan
