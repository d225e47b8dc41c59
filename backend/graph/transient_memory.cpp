#include "backend/graph/transient_memory.hpp"

#include <map>

namespace ingot {

void TransientMemory::Owned::clear() {
    for (const BufferHandle buffer : std::exchange(buffers, {})) {
        if (buffer && !scheduler_.is_inherited()) {
            static_cast<void>(guarded([&] { resources_.destroy(buffer); }));
        }
    }
}

std::shared_ptr<const TransientMemory::Owned> TransientMemory::place(
    const LogicalGraph& graph, const Aliasing& aliasing, const std::function<bool(std::uint32_t)>& needs_memory) {
    std::erase_if(views_, [](const auto& each) { return each.expired(); });
    std::vector<std::optional<std::uint64_t>> sizes(aliasing.piece_sizes.size());
    for (std::uint32_t transient = 0; transient < aliasing.pieces.size(); ++transient) {
        if (const std::size_t piece = aliasing.pieces[transient]; needs_memory(transient)) {
            sizes[piece] = aliasing.piece_sizes[piece];
        }
    }
    provide(sizes);
    const auto views = std::make_shared<Owned>(*this);
    const auto piece_of = [&](std::size_t transient) { return pieces_.buffers[aliasing.pieces[transient]]; };
    for (const LogicalView& view : graph.views) {
        views->buffers.push_back(
            needs_memory(view.transient) ? buffers_.create_view(piece_of(view.transient), view.desc) : BufferHandle());
    }
    for (std::size_t i = 0; i < graph.transients.size(); ++i) {
        bytes_ -= graph.transients[i].role == LogicalTransient::Role::counts ? size_of(piece_of(i)) : 0;
    }
    views_.push_back(views);
    return views;
}

// It keeps each buffer that is not far from one of the sizes, and lets go of the others before it takes any more. A
// buffer that suits its own piece stays there, so that no native node's memory moves for another's sake.
void TransientMemory::provide(const std::vector<std::optional<std::uint64_t>>& sizes) {
    // Under a budget, the room that a buffer has to spare may be needed for another.
    const bool is_tight = resources_.device().desc.memory_budget != 0;
    const auto suits = [&](std::uint64_t size, std::optional<std::uint64_t> wanted) {
        return wanted && size >= *wanted && size / (is_tight ? 1 : 2) <= *wanted;
    };
    const std::vector<BufferHandle> old = std::exchange(pieces_.buffers, std::vector<BufferHandle>(sizes.size()));
    const bool has_same_pieces = old.size() == sizes.size();
    std::multimap<std::uint64_t, BufferHandle> spare;
    bytes_ = 0;
    for (std::size_t i = 0; i < old.size(); ++i) {
        const std::uint64_t size = old[i] ? size_of(old[i]) : 0;
        if (old[i] && has_same_pieces && suits(size, sizes[i])) {
            bytes_ += size;
            pieces_.buffers[i] = old[i];
        } else if (old[i]) {
            spare.emplace(size, old[i]);
        }
    }
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (const auto best = spare.lower_bound(sizes[i].value_or(0));
            !pieces_.buffers[i] && best != spare.end() && suits(best->first, sizes[i])) {
            bytes_ += best->first;
            pieces_.buffers[i] = spare.extract(best).mapped();
        }
    }
    for (const auto& views : spare.empty() ? std::vector<std::weak_ptr<Owned>>() : std::exchange(views_, {})) {
        views.lock()->clear();
    }
    for (const auto& [size, piece] : spare) {
        resources_.destroy(piece);
    }
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (const std::optional<std::uint64_t> size = sizes[i]; size && !pieces_.buffers[i]) {
            pieces_.buffers[i] =
                buffers_.create({.size = *size, .flags = BufferFlags::uninitialized, .name = "a scheme's transients"});
            bytes_ += *size;
            ++allocations_;
        }
    }
}

}  // namespace ingot
