// The dispatch resolver's part for pipelines that are checked, or print.
#include "backend/dispatch_resolver.hpp"

#include <cstddef>
#include <cstring>

namespace ingot {

void DispatchResolver::watch(const PipelineRecord& pipeline, const command::Kernel& kernel) {
    Reports& reports = job_.own_reports();
    if (!pipeline.print_formats.empty() && !reports.prints) {
        prints_ = work_.add_host_scratch(std::size_t{4} * (2 + print_words));
        std::memcpy(work_.data(prints_ + 4), &print_words, sizeof print_words);
        reports.prints = prints_.offset;
    }
    fault_ = work_.add_host_scratch(sizeof(ShaderFault));
    reports.watched.push_back({fault_.offset,
                               describe_dispatch(recording_.label(kernel), pipeline.name),
                               device_.pipelines.get(kernel.pipeline),
                               {}});
}

std::vector<std::uint64_t> DispatchResolver::declared_slots(const command::Kernel& kernel) const {
    const auto is_declared = [&](const Stated& use) {
        return std::ranges::count(bound_, use.resource, &Bound::resource) == 0 &&
               std::ranges::count(handled_, use.resource) == 0;
    };
    if (kernel.sets.count == 0 && std::ranges::none_of(stated_, is_declared)) {
        return {};
    }
    std::vector<std::uint64_t> bits(1);
    const auto allow = [&](const ResourceRecord* resource) {
        for (const ResourceRecord* each :
             resource != nullptr ? std::span(resource->storage->exposed) : std::span<ResourceRecord*>()) {
            const std::uint32_t slot = each->index.slot();
            bits.resize(std::max<std::size_t>(bits.size(), (slot / 64) + 1));
            bits[slot / 64] |= std::uint64_t{1} << (slot % 64);
        }
    };
    for (const SetUse& use : kernel.sets.of(recording_.sets)) {
        std::ranges::for_each(device_.sets.get(use.set)->members, allow);
    }
    std::ranges::for_each(stated_, allow, &Stated::resource);
    std::ranges::for_each(bound_, allow, &Bound::resource);
    std::ranges::for_each(handled_, allow);
    return bits;
}

Work::Bytes DispatchResolver::add_context(const PipelineRecord& pipeline, const command::Kernel& kernel) {
    Reports& reports = job_.own_reports();
    std::vector<Reports::Given>& given = reports.watched.back().given;
    for (std::size_t i = 0; i < bound_.size(); ++i) {
        if (const BufferRecord* buffer = bound_[i].buffer) {
            given.push_back({buffer->address(), pipeline.bindings[i].parameter, buffer->size()});
        }
    }
    for (std::size_t i = 0; i < handled_.size(); ++i) {
        given.push_back({handled_[i] != nullptr ? handled_[i]->index.bits : 0, pipeline.handles[i].parameter});
    }
    const std::vector<std::uint64_t> declared = device_.desc.checked && pipeline.reflection->uses_handles
                                                    ? declared_slots(kernel)
                                                    : std::vector<std::uint64_t>();
    const DispatchContext context{.dispatch = reports.watched.size() - 1, .declared_words = declared.size()};
    const Work::Bytes block = work_.add_block(sizeof context + std::span(declared).size_bytes());
    std::memcpy(work_.data(block), &context, sizeof context);
    std::ranges::copy(std::as_bytes(std::span(declared)), work_.data(block + sizeof context));
    work_.link(block + offsetof(DispatchContext, fault), fault_);
    if (!pipeline.print_formats.empty()) {
        work_.link(block + offsetof(DispatchContext, prints), prints_);
    }
    return block;
}

}  // namespace ingot
