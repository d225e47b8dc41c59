#include "backend/vulkan/graph.hpp"

#include "backend/vulkan/memory.hpp"

#include <algorithm>
#include <unordered_set>

namespace ingot::vulkan {
namespace {

/// An update records this many operations again for each that has changed. Fewer would leave more command buffers to
/// submit.
constexpr std::uint32_t updated_stretch = 32;

bool is_barrier(const driver::Operation& operation) { return std::holds_alternative<driver::Barrier>(operation); }

}  // namespace

Graph::Graph(const Device& device, const driver::GraphDesc& desc)
    : device_(device), pool_(device), scope_(scope_of(desc.operations)) {
    if (const auto* earlier = static_cast<const Graph*>(desc.earlier)) {
        native_pool_ = earlier->native_pool_;
        parts_.natives = earlier->parts_.natives;
    }
    for (const driver::Operation& operation : desc.operations) {
        if (const auto* native = std::get_if<driver::Native>(&operation);
            native != nullptr && desc.earlier == nullptr) {
            record_native(*native);
        } else if (const auto* stamp = std::get_if<driver::Timestamp>(&operation);
                   stamp != nullptr && parts_.query_count++ == 0) {
            parts_.timestamps = stamp->destination;
        }
    }
    if (parts_.query_count != 0) {
        if (device.adapter().timestamp_bits == 0) {
            fail(ErrorCode::unsupported, "{} has no timestamps on its compute queues", device.adapter().info.name);
        }
        const DeviceApi& api = device.api();
        const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                         .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                         .queryCount = parts_.query_count};
        parts_.queries = create(api.device, api.vkCreateQueryPool, api.vkDestroyQueryPool, info, "vkCreateQueryPool");
    }
    order_by_level(desc);
    record_segments(desc);
}

void Graph::order_by_level(const driver::GraphDesc& desc) {
    // For each operation, the first level that is after it.
    std::vector<std::uint32_t> next_level(desc.operations.size());
    for (std::uint32_t i = 0; i < desc.operations.size(); ++i) {
        for (const std::uint32_t earlier : desc.dependencies[i]) {
            next_level[i] = std::max(next_level[i], next_level[earlier]);
        }
        if (!is_barrier(desc.operations[i])) {
            ++next_level[i];
            sequence_.push_back(i);
        }
    }
    std::ranges::stable_sort(sequence_, {}, [&](std::uint32_t at) { return next_level[at]; });
    std::unordered_set<std::uint32_t> deciding_levels;
    for (const driver::Conditional& conditional : desc.conditionals) {
        deciding_levels.insert(next_level[conditional.decided_by]);
    }
    positions_.resize(desc.operations.size());
    for (std::uint32_t position = 0; position < sequence_.size(); ++position) {
        positions_[sequence_[position]] = position;
        starts_level_.push_back(position != 0 &&
                                next_level[sequence_[position]] != next_level[sequence_[position - 1]]);
        follows_decision_.push_back(starts_level_.back() &&
                                    deciding_levels.contains(next_level[sequence_[position - 1]]));
    }
}

void Graph::record_native(const driver::Native& native) {
    const DeviceApi& api = device_.api();
    if (!native_pool_) {
        native_pool_ = std::make_shared<CommandPool>(device_);
    }
    VkCommandBuffer commands = parts_.natives.emplace_back(native_pool_->allocate(VK_COMMAND_BUFFER_LEVEL_SECONDARY));
    const VkCommandBufferInheritanceInfo nothing{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                         VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &nothing};
    check(api.vkBeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");
    call_native(api, native, commands);
    check(api.vkEndCommandBuffer(commands), "vkEndCommandBuffer");
}

void Graph::record_segments(const driver::GraphDesc& desc) {
    auto all = std::make_shared<std::vector<Lease>>();
    for (auto segment = segments_.begin(); segment != segments_.end(); ++segment) {
        if (const auto next = std::next(segment); !segment->second) {
            segment->second =
                record_segment(desc, segment->first,
                               next != segments_.end() ? next->first : static_cast<std::uint32_t>(sequence_.size()));
        }
        all->push_back(segment->second);
    }
    in_use_ = std::move(all);
}

Graph::Lease Graph::record_segment(const driver::GraphDesc& desc, std::uint32_t begin, std::uint32_t end) {
    std::vector<driver::Operation> operations;
    std::vector<std::size_t> after_decisions;
    operations.reserve(std::size_t{2} * (end - begin));
    for (std::uint32_t position = begin; position < end; ++position) {
        if (follows_decision_[position]) {
            after_decisions.push_back(operations.size());
        }
        if (starts_level_[position]) {
            operations.emplace_back(driver::Barrier{});
        }
        operations.push_back(desc.operations[sequence_[position]]);
    }
    Lease recording = take_recording();
    recording->descriptors.reset();
    record(device_, recording->commands, recording->descriptors,
           {operations, desc.arguments, scope_, begin == 0, end == sequence_.size(), &parts_, after_decisions});
    return recording;
}

Graph::Lease Graph::take_recording() {
    std::unique_lock lock(recordings_->mutex);
    auto& [mutex, leased, spare] = *recordings_;
    if (spare.empty()) {
        spare.emplace_back(pool_.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY), device_.api());
    }
    const auto taken = spare.begin();
    leased.splice(leased.end(), spare, taken);
    lock.unlock();
    return {&*taken, [all = recordings_, taken](const Recording*) {
                const std::scoped_lock again(all->mutex);
                all->spare.splice(all->spare.end(), all->leased, taken);
            }};
}

Result<bool> Graph::update(const driver::GraphDesc& desc, std::span<const std::uint32_t> changed) {
    return guarded([&] {
        in_use_.reset();
        for (const std::uint32_t at : changed) {
            if (const auto* stamp = std::get_if<driver::Timestamp>(&desc.operations[at]);
                stamp != nullptr && stamp->index == 0) {
                parts_.timestamps = stamp->destination;
                segments_.rbegin()->second.reset();
            }
            if (is_barrier(desc.operations[at])) {
                continue;
            }
            const std::uint32_t begin = positions_[at] / updated_stretch * updated_stretch;
            std::prev(segments_.upper_bound(begin))->second.reset();
            segments_.try_emplace(begin);
            if (begin + updated_stretch < sequence_.size()) {
                segments_.try_emplace(begin + updated_stretch);
            }
        }
        record_segments(desc);
        return true;
    });
}

void Graph::add_commands(std::vector<VkCommandBuffer>& commands) const {
    for (const Lease& segment : *in_use_) {
        commands.push_back(segment->commands);
    }
}

}  // namespace ingot::vulkan
