// Transients and their views.
#include <ingot/scheme.hpp>

#include "scheme/state.hpp"

#include <algorithm>

namespace ingot {
namespace {

std::uint64_t saturating_sum(std::uint64_t a, std::uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

}  // namespace

std::uint64_t detail::TransientState::size() const {
    if (!whole || desc.size != to_end) {
        return desc.size;
    }
    const std::uint64_t end = std::min(limit, whole->desc.size);
    return end - std::min(end, offset);
}

void detail::TransientState::check() const {
    if (!whole) {
        return;
    }
    if (fixed_size && desc.size != *fixed_size) {
        fail(ErrorCode::invalid_argument, "view \"{}\" has a fixed size of {} bytes, but was resized to {}", name(),
             *fixed_size, desc.size);
    }
    const std::uint64_t end = saturating_sum(offset, size());
    if (end > whole->desc.size) {
        fail(ErrorCode::out_of_range, "view \"{}\" has {} bytes at offset {}, but its transient has only {} bytes",
             name(), size(), offset, whole->desc.size);
    }
    if (end > limit) {
        fail(ErrorCode::out_of_range,
             "view \"{}\" ends at byte {} of its transient, but the view that it was made from ends at byte {}", name(),
             end, limit);
    }
}

Transient Scheme::transient(const TransientDesc& desc) {  // NOLINT(readability-convert-member-functions-to-static)
    return Transient(std::make_shared<detail::TransientState>(detail::TransientState{desc}));
}

TransientDesc Transient::desc() const {
    TransientDesc now = state_->desc;
    now.size = size();
    return now;
}

std::uint64_t Transient::size() const { return state_->size(); }
void Transient::resize(std::uint64_t size) const { state_->desc.size = size; }
Transient Transient::whole() const { return Transient(detail::whole_of(state_)); }
std::uint64_t Transient::offset() const { return state_->offset; }

Transient Transient::view(const ViewDesc& desc) const {
    const detail::TransientState& parent = *state_;
    const auto view = std::make_shared<detail::TransientState>(detail::TransientState{
        .desc = {.size = desc.size,
                 .stride = desc.stride != 0 ? desc.stride : parent.desc.stride,
                 .name = desc.name.empty() ? parent.desc.name : desc.name},
        .whole = detail::whole_of(state_),
        .offset = saturating_sum(parent.offset, desc.offset),
        .limit = parent.whole ? std::min(parent.limit, saturating_sum(parent.offset, parent.desc.size)) : to_end});
    if (desc.has_fixed_size) {
        view->fixed_size = view->desc.size = view->size();
    }
    return Transient(view);
}

}  // namespace ingot
