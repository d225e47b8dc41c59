#pragma once

/// Turns single nodes into an expansion's commands, behind a gate where the GPU decides whether they run.

#include "scheme/state.hpp"

#include <functional>

namespace ingot::detail {

/// What follows runs only if `round` is below a word of a group's latch; see shaders/scheme_control.slang.
struct Condition {
    BufferHandle latch;
    std::uint32_t word = 0;
    std::uint32_t round = 0;
};

/// Where a node stands in the unrolled scheme.
struct Position {
    std::optional<Condition> condition;
    /// The round of each group around it.
    std::vector<std::pair<const RepeatState*, std::uint32_t>> rounds;

    std::string name_for(std::string_view name) const;
};

class Emitter {
public:
    /// Is told of each transient that a node is about to use, and whether that overwrites all of it. It must have the
    /// transient in the expansion afterwards.
    using Prepare = std::function<void(const std::shared_ptr<TransientState>&, bool is_overwritten)>;

    Emitter(SchemeState& scheme, Expansion& expansion, Prepare prepare);

    void add(const NodeState& node, const Position& position);
    void add_exchange(const std::string& name, BufferHandle one, BufferHandle other, const Condition& condition);
    void add_clear(const std::string& name, BufferHandle buffer);
    /// Reads a group's count, and returns the latch that holds it.
    BufferHandle add_latch(const RepeatState& group, const Position& position);

    /// The commands so far.
    std::uint32_t count() const { return static_cast<std::uint32_t>(names_->size()); }
    /// The commands that have used each transient, in order.
    const std::map<const TransientState*, NodeOrder::Nodes>& users() const { return users_; }

private:
    struct Transfer {
        /// Null for a fill.
        BufferHandle source;
        std::uint64_t source_offset = 0;
        BufferHandle destination;
        std::uint64_t destination_offset = 0;
        std::uint64_t size = to_end;
        std::uint32_t pattern = 0;
        /// Whether the source gets what the destination had.
        bool exchanges = false;
    };

    AnyHandle use_any(const Resource& resource, bool overwrites = false);
    BufferHandle use(const Resource& resource, bool overwrites = false) {
        return as_buffer(use_any(resource, overwrites));
    }
    /// Prepares the node's transients that it does more with than overwrite, so that no other use hides that.
    void prepare_kept(const NodeState& node, const Position& position);
    /// Ends the command that was just recorded.
    void finish(const std::string& name);
    void add_checked(const std::string& name, Dispatch& dispatch);
    void add_dispatch(const NodeState& node, const std::string& name, const Position& position);
    void add_batch(const NodeState& node, const std::string& name, const Position& position);
    void add_transfer(const NodeState& node, const std::string& name, const Position& position);
    void add_texels(const NodeState& node, const std::string& name, const Position& position);
    void add_native(const NodeState& node, const std::string& name, const Position& position);
    void add_gated_transfer(const std::string& name, const Transfer& transfer, const Condition& condition);
    /// Makes the dispatch take its counts, or else `counts`, through a gate.
    void gate(const std::string& name, Dispatch& dispatch, const IndirectCounts* counts, const Condition& condition);

    Dispatch control(const std::string& entry);
    BufferHandle control_buffer();
    /// A view of whole words.
    BufferHandle words_of(BufferHandle buffer, std::uint64_t offset, std::uint64_t size);

    SchemeState& scheme_;
    Expansion& expansion_;
    CommandList& commands_;
    Prepare prepare_;
    std::shared_ptr<std::vector<std::string>> names_;
    std::map<const TransientState*, NodeOrder::Nodes> users_;
    /// The transients of the node that is being added.
    std::vector<const TransientState*> in_use_;
    std::size_t control_buffers_ = 0;
};

}  // namespace ingot::detail
