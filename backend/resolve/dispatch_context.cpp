// The dispatch resolver's part for pipelines that are checked, or print.
#include "backend/resolve/dispatch_resolver.hpp"

#include "support/basics.hpp"

#include <cstddef>
#include <cstring>

namespace ingot {

void DispatchResolver::note_given() {
    for (std::size_t i = 0; const Bound& bound : arguments_.bound()) {
        const Parameter* parameter = pipeline_->bindings[i++].parameter;
        if (bound.is_buffer()) {
            reported_.push_back({bound.span.address(), parameter, bound.span.size});
        }
    }
    for (const BindingRule& rule : pipeline_->handles) {
        reported_.push_back({arguments_.words()[rule.word], rule.parameter});
    }
    for (const auto& [resource, rule] : arguments_.handled()) {
        if (rule->parameter->table_length != 0) {
            reported_.push_back({resource->index.bits, rule->parameter});
        }
    }
}

std::vector<std::uint64_t> DispatchResolver::declared_slots() const {
    std::vector<std::uint64_t> bits(1);
    std::unordered_set<const Storage*> allowed;
    const auto allow = [&](const ResourceRecord* resource) {
        if (resource == nullptr || !allowed.insert(resource->storage.get()).second) {
            return;
        }
        for (const ResourceRecord* each : resource->storage->exposed) {
            const std::uint32_t slot = each->index.slot();
            bits.resize(std::max<std::size_t>(bits.size(), (slot / 64) + 1));
            bits[slot / 64] |= std::uint64_t{1} << (slot % 64);
        }
    };
    for (const auto& [set, writes] : sets_) {
        std::ranges::for_each(set->members, allow);
    }
    std::ranges::for_each(stated_, allow, &Stated::resource);
    std::ranges::for_each(given_, allow);
    return bits;
}

void DispatchResolver::add_context(bool declares) {
    const driver::Location fault = work_.reserve(Section::reports, sizeof(ShaderFault));
    resolution_.reports.push_back(
        {fault.offset, describe_dispatch(label_, pipeline_->name), resolution_.share(handle_), std::move(reported_)});

    const bool lists_slots = declares && resolution_.device().desc.checked && pipeline_->reflection->uses_handles;
    const std::vector<std::uint64_t> declared = lists_slots ? declared_slots() : std::vector<std::uint64_t>();
    const DispatchContext context{.declared_words = declared.size()};
    const Work::Bytes block = work_.add_block(sizeof context + std::span(declared).size_bytes());
    std::memcpy(work_.data(block), &context, sizeof context);
    copy_bytes(std::as_bytes(std::span(declared)), work_.data(block + sizeof context));
    work_.link(block + offsetof(DispatchContext, fault), fault);
    work_.link(block + offsetof(DispatchContext, dispatch), fault);
    if (!pipeline_->print_formats.empty()) {
        reserve_prints(work_);
        work_.link(block + offsetof(DispatchContext, prints), Work::start_of(Section::prints));
    }
    for (const Work::Bytes at : context_links_) {
        work_.link(at, block);
    }
}

}  // namespace ingot
