#include "backend/graph/transient_memory.hpp"

#include <map>

namespace ingot {

void TransientMemory::Owned::clear() {
    for (const BufferHandle buffer : std::exchange(buffers, {})) {
        if (!scheduler_.is_inherited()) {
            static_cast<void>(guarded([&] { resources_.destroy(buffer); }));
        }
    }
}

std::shared_ptr<const TransientMemory::Owned> TransientMemory::place(const LogicalGraph& graph,
                                                                     const Aliasing& aliasing) {
    std::erase_if(views_, [](const auto& each) { return each.expired(); });
    provide(aliasing.piece_sizes);
    const auto views = std::make_shared<Owned>(*this);
    const auto piece_of = [&](std::size_t transient) { return pieces_.buffers[aliasing.pieces[transient]]; };
    for (const LogicalView& view : graph.views) {
        views->buffers.push_back(buffers_.create_view(piece_of(view.transient), view.desc));
    }
    for (std::size_t i = 0; i < graph.transients.size(); ++i) {
        bytes_ -= graph.transients[i].role == LogicalTransient::Role::counts ? size_of(piece_of(i)) : 0;
    }
    views_.push_back(views);
    return views;
}

// It keeps each buffer that is not far from one of the sizes, and lets go of the others before it takes any more.
void TransientMemory::provide(const std::vector<std::uint64_t>& sizes) {
    std::multimap<std::uint64_t, BufferHandle> spare;
    for (const BufferHandle piece : pieces_.buffers) {
        if (piece) {
            spare.emplace(size_of(piece), piece);
        }
    }
    // Under a budget, the room that a buffer has to spare may be needed for another.
    const bool is_tight = resources_.device().desc.memory_budget != 0;
    pieces_.buffers.assign(sizes.size(), {});
    bytes_ = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (const auto best = spare.lower_bound(sizes[i]);
            best != spare.end() && best->first / (is_tight ? 1 : 2) <= sizes[i]) {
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
        if (!pieces_.buffers[i]) {
            pieces_.buffers[i] = buffers_.create(
                {.size = sizes[i], .flags = BufferFlags::uninitialized, .name = "a scheme's transients"});
            bytes_ += sizes[i];
            ++allocations_;
        }
    }
}

}  // namespace ingot
