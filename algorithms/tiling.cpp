#include "algorithms/tiling.hpp"

#include "support/failure.hpp"

#include <algorithm>
#include <bit>

namespace ingot::algorithms {
namespace {

bool is_supported_wave(std::uint32_t size) { return std::has_single_bit(size) && size >= 4 && size <= 64; }

std::uint32_t wave_of(const AdapterInfo& adapter, const detail::Simulation& simulation) {
    if (simulation.wave_size != 0 && !is_supported_wave(simulation.wave_size)) {
        fail(ErrorCode::invalid_argument, "a simulated wave has 4, 8, 16, 32 or 64 lanes, not {}",
             simulation.wave_size);
    }
    if (simulation.wave_size != 0) {
        return simulation.wave_size;
    }
    return adapter.capabilities.wave_operations && is_supported_wave(adapter.limits.wave_size)
               ? adapter.limits.wave_size
               : 16;
}

}  // namespace

// On a CPU, more groups keep each group's loops below the limit that lavapipe has.
DeviceShape::DeviceShape(const AdapterInfo& adapter, const detail::Simulation& simulation)
    : wave(wave_of(adapter, simulation)),
      emulates_waves(simulation.wave_size != 0 || !adapter.capabilities.wave_operations ||
                     wave != adapter.limits.wave_size),
      is_cpu(adapter.type == AdapterType::cpu),
      is_cuda(adapter.backend == "cuda"),
      threads(std::clamp(8 * wave, 64U, std::clamp(std::bit_floor(adapter.limits.max_group_threads), 64U, 256U))),
      tile_bytes(adapter.limits.max_groupshared_bytes - 3072),
      most_groups(is_cpu ? 65535 : 4096) {}

Tiling DeviceShape::fit(std::uint32_t group_threads, ThreadShare share, std::uint32_t item_bytes,
                        std::uint32_t most_items) const {
    if (is_cpu) {
        share = {1, 3};
    } else {
        share.batch_items = std::max(share.batch_items * 4 / std::max(item_bytes, 4U), 1U);
    }
    const std::uint32_t most_each = std::max(most_items / group_threads, 1U);
    if (share.batches > most_each) {
        share.batches = 1;
    }
    return {group_threads, std::min(share.batch_items, most_each / share.batches) * share.batches, share.batches};
}

}  // namespace ingot::algorithms
