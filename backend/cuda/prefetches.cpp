#include "backend/cuda/prefetches.hpp"

#include "commands/recording.hpp"
#include "support/basics.hpp"

#include <cstring>

namespace ingot::cuda {

namespace {

/// The address of one of a launch's buffers, and the end of its last whole 16 bytes.
std::pair<std::uint64_t, std::uint64_t> range_of(const ArgumentLayout::Buffer& input, const std::byte* arguments) {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), arguments + input.place.offset, sizeof words);
    return {words[0], (words[0] + (words[1] * input.size_unit)) / 16 * 16};
}

/// How many of the bytes each group fetches.
std::uint32_t share_of(std::uint64_t bytes, std::uint64_t groups) {
    return static_cast<std::uint32_t>(align_up(divide_up(bytes, groups), 512));
}

}  // namespace

Prefetches prefetches_of(const driver::GraphDesc& desc, std::uint32_t operation, const LaunchCall& call,
                         std::uint64_t cache_bytes) {
    // A buffer with more than this for each thread is likely to be a table, of which a launch reads only a little.
    constexpr std::uint64_t most_bytes_for_each_thread = 512;
    Prefetches found{};
    const auto* launch = std::get_if<driver::Launch>(&desc.operations[operation]);
    if (launch == nullptr || !desc.finds_unchanged || !call.is_resident()) {
        return found;
    }
    const std::uint64_t groups = call.group_count();
    // Several kernels wait at once, and must not push each other's bytes out of the cache.
    const std::uint64_t most = std::min(groups * call.group_threads() * most_bytes_for_each_thread, cache_bytes / 8);
    for (const ArgumentLayout::Buffer& input : pipeline_of(launch->kernel).inputs()) {
        const auto [address, end] = range_of(input, &desc.arguments[launch->kernel.arguments]);
        const std::uint64_t begin = align_up(address, 16);
        if (end > begin + found.back().size && end - begin <= most && desc.finds_unchanged(operation, address) &&
            std::ranges::find(found, begin, &Prefetch::address) == found.end()) {
            found.back() = {begin, static_cast<std::uint32_t>(end - begin), share_of(end - begin, groups)};
            std::ranges::sort(found, std::greater(), &Prefetch::size);
        }
    }
    return found;
}

bool still_suit(const Prefetches& prefetches, const driver::GraphDesc& desc, std::uint32_t operation) {
    const auto* launch = std::get_if<driver::Launch>(&desc.operations[operation]);
    if (launch == nullptr || prefetches[0].size == 0 || is_empty(launch->groups)) {
        return false;
    }
    const std::uint64_t groups = std::uint64_t{launch->groups.x} * launch->groups.y * launch->groups.z;
    return std::ranges::all_of(prefetches, [&](const Prefetch& each) {
        const auto is_its_buffer = [&](const ArgumentLayout::Buffer& input) {
            const auto [address, end] = range_of(input, &desc.arguments[launch->kernel.arguments]);
            return align_up(address, 16) == each.address && end == each.address + each.size;
        };
        return each.size == 0 || (each.share == share_of(each.size, groups) &&
                                  std::ranges::any_of(pipeline_of(launch->kernel).inputs(), is_its_buffer));
    });
}

}  // namespace ingot::cuda
