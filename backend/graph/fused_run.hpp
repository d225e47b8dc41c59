#pragma once

#include "backend/graph/node_touches.hpp"
#include "backend/resources/fused_kernels.hpp"

#include <deque>

namespace ingot {

/// Why the pipeline's code cannot be part of any fused kernel, or nothing.
std::string_view obstacle_in(const PipelineRecord& pipeline);

/// Neighbouring dispatches that are proved to give the same result if each thread runs them in turn.
class FusedRun {
public:
    /// It bounds a kernel's size, its registers and the time to compile it.
    static constexpr std::size_t most_parts = 16;

    explicit FusedRun(const LogicalGraph& graph) : graph_(graph) {}
    FusedRun(const FusedRun&) = delete;
    FusedRun(FusedRun&&) = delete;
    FusedRun& operator=(const FusedRun&) = delete;
    FusedRun& operator=(FusedRun&&) = delete;
    ~FusedRun() = default;

    struct Obstacle {
        /// The node that the new one does not go with, and the reason.
        std::uint32_t other = 0;
        std::string text;
    };
    /// Adds the node unless there is an obstacle.
    std::optional<Obstacle> add(const NodeTouches& node);
    void clear();
    const std::deque<NodeTouches>& parts() const { return parts_; }
    /// The positions of the parts before which the run can be cut, because nothing later needs anything earlier.
    std::vector<std::size_t> cuts() const;

    enum class Keeping {
        never,
        if_alone,  ///< If no node outside the run uses the transient.
        always,    ///< The run reads nothing of the transient that it has not written.
    };
    /// For each transient that the parts name, whether it can be kept in registers.
    std::map<std::uint32_t, Keeping> transients() const;

    /// `kept` are transients, in rising order. A cautious kernel has the guards that later values may need.
    FusedKey key(std::span<const std::uint32_t> kept, bool is_cautious) const;
    /// For the kernel of that key.
    DispatchData dispatch(const FusedKey& key, PipelineHandle kernel, const Reflection& reflection) const;

private:
    std::optional<std::string> difference_in_threads(const NodeTouches& node) const;
    std::vector<NodeTouch> touches_of(std::uint32_t transient) const;
    /// Gives each touch of a transient its first byte among the registers, from `first` on, and returns the end.
    static std::uint32_t place_in_registers(std::vector<NodeTouch> touches, std::uint32_t first,
                                            std::map<const Touch*, std::uint32_t>& positions);
    Groups groups() const;
    /// Null unless a transient is bound to the parameter.
    const LogicalView* view_at(const NodeTouches& part, const Parameter& parameter) const;

    const LogicalGraph& graph_;
    std::deque<NodeTouches> parts_;
    /// The parts' touches, less those that an earlier one is just like, each with the position of its part.
    std::vector<std::pair<NodeTouch, std::size_t>> distinct_;
    /// For each part, the first that it conflicts with, or itself.
    std::vector<std::size_t> needs_;
};

}  // namespace ingot
