#pragma once

#include "backend/memory/device_memory.hpp"
#include "backend/resources/records.hpp"

#include <array>
#include <atomic>
#include <mutex>

namespace ingot {

/// A device's kernels of shaders/count_kernels.slang. Drivers get them as ordinary launches. Thread-safe.
class CountKernels {
public:
    enum class Kernel { groups_for_threads, copy_prefix, take_words };
    static constexpr std::uint64_t most_taken_bytes = std::uint64_t{1} << 18;

    CountKernels(driver::Device& native, DeviceMemory& memory) : native_(native), memory_(memory) {}

    /// It must come before a kernel's first use. It may compile, so no lock of the device may be held.
    void prepare(Kernel kernel);

    /// Returns where the work will have three group counts for the numbers of threads, which are aligned words.
    OwnedLocation add_groups_for_threads(Work& work, const BufferSpan& threads,
                                         const std::array<std::uint32_t, 3>& group_size) const;
    /// Copies at least as many of the source's elements as the word `length` says, or all of its elements.
    void add_copy_prefix(Work& work, const BufferSpan& length, std::uint64_t element_size, const BufferSpan& source,
                         const BufferSpan& destination) const;
    /// Copies whole words, and leaves zeros in their place.
    void add_take_words(Work& work, OwnedLocation source, OwnedLocation destination, std::uint64_t size) const;

private:
    struct Code {
        std::atomic<bool> is_prepared{false};
        std::unique_ptr<driver::Pipeline> pipeline;
        ArgumentLayout layout;
    };
    struct Operand {
        OwnedLocation start;
        std::uint64_t size = 0;
        bool writes = false;
    };

    void launch(Work& work, Kernel kernel, std::span<const Operand> operands, std::span<const std::byte> values,
                std::uint32_t groups) const;

    driver::Device& native_;
    DeviceMemory& memory_;
    std::mutex mutex_;
    std::array<Code, 3> code_;
};

}  // namespace ingot
