#pragma once

/// A scheme with its groups unrolled: a row of nodes that act as if run in order. It names no address, and its
/// transients have no memory yet; a node names the graph's view `n` of one as `late_buffer(n)`.

#include "backend/graph/node_names.hpp"
#include "backend/resolve/resolution.hpp"
#include "commands/dispatch_data.hpp"

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace ingot {

namespace logical {

/// The list has one batch, or no command.
struct Batch {
    std::shared_ptr<const CommandList> list;
};

/// Work that Ingot cannot see into. A host step has `step` in place of `callback`.
struct Native {
    std::shared_ptr<const NativeCallback> callback;
    Declarations declared;
    std::shared_ptr<const HostStepCallback> step{};
};

}  // namespace logical

/// A resource that a node reads or writes.
struct NodeOperand {
    AnyHandle resource;
    bool writes = false;
    std::uint64_t offset = 0;
    std::uint64_t size = to_end;
};

/// A condition is a word of the graph's `counts`, and goes by that word's position.
inline constexpr std::uint32_t no_condition = UINT32_MAX;

struct LogicalNode {
    std::variant<DispatchData, logical::Batch, logical::Native, command::Fill, command::Copy, command::TextureClear,
                 command::TextureCopy, command::TexelCopy>
        work;
    /// They include every transient that the node uses, apart from its condition. The fill that starts a transient as
    /// zeros has none, because where that fill must run depends on whose memory the transient gets.
    std::vector<NodeOperand> operands;
    /// A dispatch does nothing if this word is zero.
    std::uint32_t condition = no_condition;

    bool is_zero_fill() const { return std::holds_alternative<command::Fill>(work) && operands.empty(); }
};

struct LogicalCondition {
    /// The last node that writes the word.
    std::uint32_t decided_by = 0;
    /// If the word is zero, nothing but zero fills has an effect from a node that has the condition up to this node.
    std::uint32_t end = 0;
};

struct LogicalTransient {
    enum class Role {
        ordinary,
        withdrawn,  ///< It is read after the last node.
        counts,     ///< Ingot's own, for the counts of groups that the GPU reads. It shares no memory.
    };

    std::uint64_t size = 0;
    /// No earlier node names it.
    std::uint32_t first_node = 0;
    Role role = Role::ordinary;
};

/// All of a transient, or a range that lies inside it.
struct LogicalView {
    std::uint32_t transient = 0;
    ViewDesc desc;
};

struct LogicalGraph {
    /// Null unless the handle names one of the views.
    const LogicalView* view_of(const AnyHandle& handle) const {
        const auto* buffer = std::get_if<BufferHandle>(&handle);
        return buffer != nullptr && is_late(*buffer) && buffer->index < views.size() ? &views[buffer->index] : nullptr;
    }
    /// The numbers of the transients that the node's operands name.
    std::set<std::uint32_t> transients_of(const LogicalNode& node) const {
        std::set<std::uint32_t> named;
        for (const NodeOperand& operand : node.operands) {
            if (const LogicalView* view = view_of(operand.resource)) {
                named.insert(view->transient);
            }
        }
        return named;
    }

    /// A deque, so that a large graph is never copied as it grows.
    std::deque<LogicalNode> nodes;
    /// One for each node.
    std::shared_ptr<const NodeNames> names;
    /// In the order of their first nodes.
    std::vector<LogicalTransient> transients;
    std::vector<LogicalView> views;
    /// The view of the transient that has the conditions and the gates' counts, if there are any.
    BufferHandle counts;
    /// By position. Other words of `counts` have entries that mean nothing.
    std::vector<LogicalCondition> conditions;
};

}  // namespace ingot
