#include "backend/cuda/prefetches.hpp"

#include "support/basics.hpp"

#include <cstring>

namespace ingot::cuda {

Prefetches prefetches_of(const driver::GraphDesc& desc, std::uint32_t operation, const LaunchCall& call,
                         std::uint64_t cache_bytes) {
    // A buffer with more than this for each thread is likely to be a table, of which a launch reads only a little.
    constexpr std::uint64_t most_bytes_for_each_thread = 512;
    Prefetches found{};
    const auto* launch = std::get_if<driver::Launch>(&desc.operations[operation]);
    if (launch == nullptr || !desc.reads_constant || !call.is_resident()) {
        return found;
    }
    const std::uint64_t groups = call.group_count();
    // Several kernels wait at once, and must not push each other's bytes out of the cache.
    const std::uint64_t most = std::min(groups * call.group_threads() * most_bytes_for_each_thread, cache_bytes / 8);
    for (const ArgumentLayout::Buffer& input : pipeline_of(launch->kernel).inputs()) {
        std::array<std::uint64_t, 2> words{};
        std::memcpy(words.data(), &desc.arguments[launch->kernel.arguments + input.place.offset], sizeof words);
        const auto [address, length] = words;
        const std::uint64_t begin = align_up(address, 16);
        const std::uint64_t end = (address + (length * input.size_unit)) / 16 * 16;
        if (end > begin + found.back().size && end - begin <= most && desc.reads_constant(operation, address) &&
            std::ranges::find(found, begin, &Prefetch::address) == found.end()) {
            found.back() = {begin, static_cast<std::uint32_t>(end - begin),
                            static_cast<std::uint32_t>(align_up(divide_up(end - begin, groups), 512))};
            std::ranges::sort(found, std::greater(), &Prefetch::size);
        }
    }
    return found;
}

}  // namespace ingot::cuda
