/// What a dispatch costs on Vulkan.

#include "bench/data.hpp"
#include "bench/row.hpp"
#include "bench/small_chain.hpp"
#include "bench/vulkan.hpp"

namespace ingot::bench {
namespace vulkan_cases {
namespace {

const Words mix_code{
#include "mix.comp.inc"
};
const Words mix_from_memory_code{
#include "mix_from_memory.comp.inc"
};
constexpr std::uint32_t word_offset = sizeof(VkDeviceAddress);

enum class Recorded {
    each_sample,
    once,
    with_one_word_in_memory,  ///< Once, and each sample changes the word that the middle dispatch reads from memory.
};

class VulkanChain final : public Side {
public:
    VulkanChain(Vulkan& vulkan, Recorded recorded)
        : device_(vulkan.device()),
          recorded_(recorded),
          kernel_(vulkan.create_kernel(mix_code, word_offset + word_bytes)),
          reading_kernel_(vulkan.create_kernel(mix_from_memory_code, 2 * word_offset)),
          values_(vulkan, small_chain::elements * word_bytes),
          word_(device_.create_buffer(word_bytes, true)) {
        record();
    }

    void verify() override {
        verify_mixing(values_, small_chain::elements, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        return timed([&] {
            if (recorded_ == Recorded::each_sample) {
                record();
            } else if (recorded_ == Recorded::with_one_word_in_memory) {
                *static_cast<std::uint32_t*>(word_.host) = ++words_[middle];
            }
            device_.run(commands_);
        });
    }

private:
    void record() {
        const auto chain = [&](VkCommandBuffer commands) {
            kernel_.bind(commands);
            kernel_.push(commands, 0, values_.address());
            for (std::size_t i = 0; i < words_.size(); ++i) {
                barrier_before_dispatch(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT);
                if (i == middle && recorded_ == Recorded::with_one_word_in_memory) {
                    record_reading_dispatch(commands);
                    continue;
                }
                kernel_.push(commands, word_offset, words_[i]);
                vkCmdDispatch(commands, small_chain::groups, 1, 1);
            }
        };
        commands_ = device_.record(
            chain, commands_, recorded_ == Recorded::each_sample ? VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT : 0);
    }

    void record_reading_dispatch(VkCommandBuffer commands) const {
        reading_kernel_.bind(commands);
        reading_kernel_.push(commands, 0, std::array{values_.address(), word_.address});
        vkCmdDispatch(commands, small_chain::groups, 1, 1);
        kernel_.bind(commands);
        kernel_.push(commands, 0, values_.address());
    }

    static constexpr std::size_t middle = small_chain::length / 2;

    engine::HeadlessVulkan& device_;
    Recorded recorded_;
    VulkanKernel kernel_;
    VulkanKernel reading_kernel_;
    VulkanMemory values_;
    VulkanBuffer word_;
    Words words_ = random_words(small_chain::length);
    VkCommandBuffer commands_ = VK_NULL_HANDLE;
};

Row chain_row(std::string_view name, double target, std::unique_ptr<Side> (*ingot)(const Device&), Recorded recorded) {
    return {name, target, [=](Machine& machine) {
                const Device& device = machine.vulkan_device();
                Vulkan& vulkan = machine.vulkan();
                // A software device can take a second for each sample.
                const Sampling sampling = device.adapter().type == AdapterType::cpu ? Sampling{1, 5} : Sampling{};
                return measure(
                    device, sampling, [&] { return ingot(device); },
                    [&] { return std::make_unique<VulkanChain>(vulkan, recorded); });
            }};
}

}  // namespace
}  // namespace vulkan_cases

std::vector<Row> vulkan_rows() {
    using namespace vulkan_cases;
    return {
        chain_row("vulkan.chain", 0.9, small_chain::list_side, Recorded::each_sample),
        chain_row("vulkan.replay", 0.95, small_chain::scheme_side, Recorded::once),
        chain_row("tuned.vulkan_patch", 0.9, small_chain::patched_side, Recorded::with_one_word_in_memory),
    };
}

}  // namespace ingot::bench
