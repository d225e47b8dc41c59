#include "backend/resolve/count_kernels.hpp"

#include "shaders/embedded.hpp"
#include "slang/compiler.hpp"
#include "support/basics.hpp"
#include "support/exit_gate.hpp"
#include "support/failure.hpp"

#include <cstring>

namespace ingot {

void CountKernels::prepare(Kernel kernel) {
    Code& code = code_.at(static_cast<std::size_t>(kernel));
    if (code.is_prepared) {
        return;
    }
    const ExitDelay delay;
    const std::scoped_lock lock(mutex_);
    if (code.is_prepared) {
        return;
    }
    constexpr const char* file = "count_kernels.slang";
    CompileTarget target = native_.target();
    target.checked = target.ends_long_loops = false;  // Their loops are short, so they have nothing to report.
    constexpr std::array entries{"groups_for_threads", "copy_prefix", "take_words"};
    const PipelineOptions options{.entry = entries.at(static_cast<std::size_t>(kernel)), .bounds_checks = false};
    const CompiledShader shader = compile({std::string(embedded_shader(file).value_or("")), file}, target, options);
    memory_.with_memory(shader.code.size(), "a kernel's code",
                        [&] { code.pipeline = unwrap(native_.create_pipeline(shader, options)); });
    code.layout = shader.arguments;
    code.is_prepared = true;
}

// The arguments are few enough to lie in block 0, and the buffers are the first parameters.
void CountKernels::launch(Work& work, Kernel kernel, std::span<const Operand> operands,
                          std::span<const std::byte> values, std::uint32_t groups) const {
    const Code& code = code_.at(static_cast<std::size_t>(kernel));
    const Work::Bytes root = work.add_arguments(code.layout.blocks[0].size);
    for (const ArgumentLayout::Buffer& slot : code.layout.buffers) {
        const auto& [start, size, writes] = operands[slot.parameter];
        const std::array words{start.at.address(), slot.size_unit != 0 ? size / slot.size_unit : 0};
        std::memcpy(work.data(root + slot.place.offset), words.data(), slot.size_unit != 0 ? 16 : 8);
        if (start.owner == nullptr) {
            work.link(root + slot.place.offset, start.at);
        }
    }
    for (const ArgumentLayout::Value& value : code.layout.values) {
        copy_bytes(values.subspan(value.source_offset, value.size), work.data(root + value.place.offset));
    }
    for (const Operand& operand : operands) {
        work.access(operand.start.owner, operand.start.at.address(), operand.size, operand.writes);
    }
    work.add(driver::Launch{{code.pipeline.get(), root.offset}, {groups}});
}

OwnedLocation CountKernels::add_groups_for_threads(Work& work, const BufferSpan& threads,
                                                   const std::array<std::uint32_t, 3>& group_size) const {
    const OwnedLocation groups{work.reserve(Section::scratch, sizeof(Groups))};
    const std::array operands{Operand{threads.start(), threads.size}, Operand{groups, sizeof(Groups), true}};
    const std::array values{group_size[0], group_size[1], group_size[2], static_cast<std::uint32_t>(threads.size / 4)};
    launch(work, Kernel::groups_for_threads, operands, std::as_bytes(std::span(values)), 1);
    return groups;
}

void CountKernels::add_copy_prefix(Work& work, const BufferSpan& length, std::uint64_t element_size,
                                   const BufferSpan& source, const BufferSpan& destination) const {
    if ((length.address() | source.address() | destination.address()) % 4 != 0 || element_size > UINT32_MAX) {
        work.copy(source.start(), destination.start(), source.size);
        return;
    }
    // The kernel moves whole words, so the last few bytes of a ragged range are always copied.
    const std::uint64_t words = source.size / 4;
    work.copy(source.start() + (4 * words), destination.start() + (4 * words), source.size % 4);
    constexpr std::uint32_t group_size = 256;
    constexpr std::uint64_t most_groups = 1024;
    const auto groups = static_cast<std::uint32_t>(std::min(divide_up(words, group_size), most_groups));
    const struct {
        std::uint64_t most_words;
        std::uint32_t element_size;
        std::uint32_t threads;
    } values{words, static_cast<std::uint32_t>(element_size), groups * group_size};
    const std::array operands{Operand{length.start(), 4}, Operand{source.start(), 4 * words},
                              Operand{destination.start(), 4 * words, true}};
    launch(work, Kernel::copy_prefix, operands, std::as_bytes(std::span(&values, 1)), groups);
}

void CountKernels::add_take_words(Work& work, OwnedLocation source, OwnedLocation destination,
                                  std::uint64_t size) const {
    const auto words = static_cast<std::uint32_t>(size / 4);
    launch(work, Kernel::take_words, std::array{Operand{source, size, true}, Operand{destination, size, true}},
           std::as_bytes(std::span(&words, 1)), divide_up(words, 128U));
}

}  // namespace ingot
