#include "scheme/unrolled_layout.hpp"

#include <algorithm>

namespace ingot::detail {

std::size_t UnrolledLayout::Pair::side_at(std::uint32_t position) const {
    return (start + static_cast<std::size_t>(std::ranges::upper_bound(swaps, position) - swaps.begin())) % 2;
}

Resource UnrolledLayout::resource_at(const Resource& resource, std::uint32_t position) {
    const auto* side = std::get_if<PairSide>(&source_of(resource));
    if (side == nullptr) {
        return resource;
    }
    const Pair& pair = pairs.try_emplace(side->pair, Pair{side->pair->side}).first->second;
    return side->pair->at(pair.side_at(position) ^ (side->next ? 1U : 0U));
}

std::shared_ptr<TransientState> UnrolledLayout::transient_at(const Resource& resource, std::uint32_t position) {
    if (!may_be_transient(resource)) {
        return nullptr;
    }
    const Resource own = resource_at(resource, position);
    const auto* transient = transient_of(own);
    return transient != nullptr ? *transient : nullptr;
}

AnyHandle UnrolledLayout::handle_of(const Resource& resource, std::uint32_t position) {
    const Resource own = resource_at(resource, position);
    const auto* transient = transient_of(own);
    return transient != nullptr ? late_buffer(transients.at(*transient).number) : plain_handle_of(own);
}

std::string UnrolledLayout::name_at(std::string_view name, const Position& position) const {
    std::string text(name);
    for (std::uint32_t round = position.round; round != Position::no_round; round = rounds[round].outer) {
        text.insert(name.size(), fmt::format("[{}]", rounds[round].number));
    }
    return text;
}

}  // namespace ingot::detail
