#include "scheme/unrolling.hpp"

#include "backend/device_parts.hpp"

#include <algorithm>

namespace ingot::detail {

Unrolling::Unrolling(SchemeState& scheme)
    : scheme_(scheme),
      graph_(scheme.parts->graph_services(), *scheme.transient_memory, scheme.options.timing, scheme.options.fusion) {}

bool Unrolling::starts_from_current_sides() const {
    return std::ranges::all_of(layout_.pairs, [](const auto& entry) {
        const std::shared_ptr<PairState> pair = entry.first.lock();
        return !pair || pair->side == entry.second.start;
    });
}

void Unrolling::advance_pairs() {
    std::erase_if(layout_.pairs, [](const auto& entry) { return entry.first.expired(); });
    for (const auto& [known, sides] : layout_.pairs) {
        if (const std::shared_ptr<PairState> pair = known.lock()) {
            pair->side = pair->has_transient() ? 0 : sides.side_at(UINT32_MAX);
        }
    }
}

void Unrolling::note_reloads() {
    const std::uint64_t reloads = scheme_.parts->pipelines.reloads();
    if (std::exchange(known_reloads_, reloads) == reloads || is_stale_) {
        return;
    }
    for (const Origin& origin : origins_) {
        if (const std::optional<ComputePipeline>& pipeline = origin.node->pipeline; pipeline && origin.count != 0) {
            const LogicalNode& last = graph_.logical().nodes[origin.first + origin.count - 1];
            if (std::get<DispatchData>(last.work).reflection != &pipeline->reflection()) {
                edited_.insert(origin.node);
            }
        }
    }
}

void Unrolling::update() {
    note_reloads();
    if (is_stale_ || !note_resizes() || !replace_edited()) {
        is_stale_ = true;
        UnrolledScheme unrolled = unroll(scheme_);
        layout_ = std::move(unrolled.layout);
        origins_ = std::move(unrolled.origins);
        has_sorted_origins_ = false;
        graph_.assign(std::move(unrolled.graph));
        edited_.clear();
        value_edits_.clear();
        is_stale_ = false;
    }
}

void Unrolling::resolve() {
    update();
    graph_.resolve();
}

std::optional<std::uint32_t> Unrolling::index_of(const NodeState& node) const {
    const auto origin = std::ranges::find(origins_, &node, &Origin::node);
    return origin != origins_.end() && origin->count != 0 ? std::optional(origin->first + origin->count - 1)
                                                          : std::nullopt;
}

bool Unrolling::note_resizes() {
    for (auto entry = layout_.sizes.begin(); entry != layout_.sizes.end();) {
        auto& [buffer, bytes, askers] = entry->second;
        if (!edited_.empty()) {
            std::erase_if(askers, [&](const NodeState* node) { return edited_.contains(node); });
        }
        if (const Result<BufferDesc> desc = scheme_.device.backend().buffer_desc(buffer);
            !desc || desc->size != bytes) {
            if (askers.contains(nullptr)) {
                return false;
            }
            edited_.insert(askers.begin(), askers.end());
            askers.clear();
        }
        entry = askers.empty() ? layout_.sizes.erase(entry) : std::next(entry);
    }
    return std::ranges::all_of(layout_.transients,
                               [](const auto& each) { return each.first->desc.size == each.second.size; });
}

void Unrolling::note_edit(const NodeState& node, const ValueEdit* only_value) {
    if (is_stale_) {
        return;
    }
    if (only_value != nullptr && value_edits_.size() < 8 * origins_.size()) {
        value_edits_.emplace_back(&node, *only_value);
    } else {
        edited_.insert(&node);
    }
}

void Unrolling::pass_on_values() {
    for (const auto& each : value_edits_) {
        const auto takes = [&](const Origin& origin) {
            return origin.count == 1 && graph_.set_value(origin.first, each.second.parameter, each.second.value);
        };
        if (!edited_.contains(each.first) &&
            !std::ranges::all_of(std::ranges::equal_range(origins_, each.first, {}, &Origin::node), takes)) {
            edited_.insert(each.first);
        }
    }
    value_edits_.clear();
}

bool Unrolling::replace_edited() {
    if ((!edited_.empty() || !value_edits_.empty()) && !std::exchange(has_sorted_origins_, true)) {
        std::ranges::stable_sort(origins_, {}, &Origin::node);
    }
    pass_on_values();
    for (; !edited_.empty(); edited_.erase(edited_.begin())) {
        const auto rounds = std::ranges::equal_range(origins_, *edited_.begin(), {}, &Origin::node);
        // Unrolling again finds the scheme's first mistake, which may be another than this node's.
        if (const Result<bool> done =
                guarded([&] { return std::ranges::all_of(rounds, [&](const Origin& each) { return replace(each); }); });
            !done || !done.value()) {
            return false;
        }
    }
    return true;
}

bool Unrolling::replace(const Origin& origin) {
    emitter_.move_to(origin.position);
    bool starts_transients_alike = true;
    for_each_resource(*origin.node, [&](const Resource& resource) {
        const auto transient = layout_.transient_at(resource, origin.position.number);
        if (!transient || !starts_transients_alike) {
            return;
        }
        if (!layout_.transients.contains(transient)) {
            starts_transients_alike = false;
            return;
        }
        const UnrolledLayout::Transient& known = layout_.transients.at(whole_of(transient));
        starts_transients_alike = known.first_position != origin.position.number ||
                                  known.has_zero_fill == needs_zero_fill(emitter_, origin.node, *whole_of(transient));
    });
    if (!starts_transients_alike) {
        return false;
    }
    emitter_.emit(*origin.node);
    std::uint32_t index = origin.first;
    return emitter_.emitted().size() == origin.count &&
           std::ranges::all_of(emitter_.emitted(),
                               [&](Emitter::Emitted& each) { return graph_.replace(index++, std::move(each.node)); });
}

}  // namespace ingot::detail
