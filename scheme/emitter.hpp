#pragma once

#include "scheme/unrolled_layout.hpp"

namespace ingot::detail {

/// Calls `visit` with each resource that the node names.
void for_each_resource(const NodeState& node, const std::function<void(const Resource&)>& visit);

/// Turns what stands at one position of an unrolled scheme into logical nodes. Where the GPU decides whether a node
/// runs, the node has a condition. On a device without conditions, a gate comes before it and gives it its counts.
class Emitter {
public:
    struct Emitted {
        LogicalNode node;
        bool is_gate = false;
    };

    Emitter(SchemeState& scheme, UnrolledLayout& layout) : scheme_(scheme), layout_(layout) {}

    /// Forgets the nodes that it has emitted.
    void move_to(const Position& position);

    /// The transients that these name must be in the layout.
    void emit(const NodeState& node);
    /// Reads a group's count, or its flag for the first time, into the latch that starts at a word of the counts. The
    /// words after the latch become zeros, up to `end`.
    void emit_latch(const RepeatState& group, std::uint32_t latch, std::uint32_t end);
    /// Decides whether a later round of a loop on a flag runs.
    void emit_flag_test(const RepeatState& group, std::uint32_t latch, std::uint32_t round);
    void emit_exchange(const Resource& one, const Resource& other, std::uint32_t condition);

    /// Whether the node is sure to write all of a whole transient, and reads none of what it held.
    bool overwrites(const NodeState& node, const TransientState& transient);
    /// If this size changes, `asker` must be emitted again. With no asker, the whole scheme must.
    std::uint64_t size_of(const Resource& buffer, const NodeState* asker = nullptr);

    std::span<Emitted> emitted() { return emitted_; }
    std::uint32_t next_count_word() const { return position_.count_word; }

private:
    struct Transfer {
        BufferHandle source;
        std::uint64_t source_offset = 0;
        BufferHandle destination;
        std::uint64_t destination_offset = 0;
        std::uint64_t size = to_end;
        std::uint32_t pattern = 0;
        /// The entry point that does it under a condition.
        const char* kernel = "";
    };

    AnyHandle handle_of(const Resource& resource) { return layout_.handle_of(resource, position_.number); }
    Value value_of(std::string_view name, const Setting& setting) const;
    std::uint64_t number_of(const NodeState& node, const char* parameter, ScalarType type = ScalarType::u64) const;
    /// The size of a copy or a fill, with `to_end` counted out.
    std::uint64_t transfer_size(const NodeState& node);

    void emit_dispatch(const NodeState& node);
    void set_parameters(const NodeState& node, DispatchBuilder& dispatch, std::vector<NodeOperand>& operands);
    void emit_batch(const NodeState& node);
    void emit_transfer(const NodeState& node);
    void emit_texels(const NodeState& node);
    void emit_native(const NodeState& node);
    void emit_conditional_transfer(const Transfer& transfer, std::uint32_t condition);
    void emit_under(std::uint32_t condition, DispatchData dispatch, std::vector<NodeOperand> operands);
    /// Makes the dispatch take its counts from the gate.
    void emit_gate(std::uint32_t condition, DispatchData& dispatch);

    DispatchBuilder control_kernel(const std::string& entry);
    command::BufferWords count_words(std::uint64_t first, std::uint64_t count = 1) const {
        return {layout_.counts, 4 * first, 4 * count};
    }
    command::BufferWords word_of(const RepeatState& group);
    bool has_condition() const { return condition_ != no_condition; }

    SchemeState& scheme_;
    UnrolledLayout& layout_;
    Position position_;
    std::uint32_t condition_ = no_condition;
    std::vector<Emitted> emitted_;
};

}  // namespace ingot::detail
