// Seeing a scheme: its nodes' times, a trace of them, and a drawing of its order.
#include <ingot/scheme.hpp>

#include "scheme/deposits.hpp"
#include "scheme/unrolling.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace ingot {
namespace {

/// Bytes that are not UTF-8 become U+FFFD.
std::string dump(const nlohmann::json& json) {
    return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string dot_string(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : nlohmann::json::parse(dump(text)).get<std::string>()) {
        if (c == '"' || c == '\\') {
            quoted += {'\\', c};
        } else if (c == '&') {
            quoted += "&amp;";
        } else {
            quoted += c == '\n' ? "\\n" : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
        }
    }
    return quoted + "\"";
}

/// A clock of fewer than 64 bits may wrap during a submission, whose later ticks then lie far below its highest.
void unwrap_ticks(std::vector<std::uint64_t>& ticks, std::uint32_t bits) {
    if (bits >= 64 || ticks.empty()) {
        return;
    }
    const std::uint64_t half = std::uint64_t{1} << (bits - 1);
    const std::uint64_t latest = std::ranges::max(ticks);
    for (std::uint64_t& tick : ticks) {
        tick += latest - tick > half ? 2 * half : 0;
    }
}

/// The parts of a fused kernel follow each other in a cluster. What the kernel follows leads to the first of them.
std::string draw(const RetainedGraph& graph) {
    const GraphEdges edges = graph.edges();
    const NodeNames& names = *graph.logical().names;
    const auto box = [&](std::uint32_t node) {
        return fmt::format("    n{} [label={}];\n", node, dot_string(names[node]));
    };
    std::string text;
    std::vector<std::string> ids;
    for (std::uint32_t node = 0, join = 0; const std::vector<std::uint32_t>&predecessors : edges.predecessors) {
        const bool is_join = join < edges.joins.size() && edges.joins[join] == node;
        std::string target = ids.emplace_back(is_join ? fmt::format("j{}", join++) : fmt::format("n{}", node++));
        if (is_join) {
            text += fmt::format("    {} [shape=point];\n", target);
        } else if (const std::span parts = graph.fusion().parts_of(node - 1); !parts.empty()) {
            text += fmt::format("    subgraph cluster_{} {{\n    label=\"fused\";\n", target);
            for (std::size_t i = 0; i < parts.size(); ++i) {
                text += box(parts[i]) + (i != 0 ? fmt::format("    n{} -> n{};\n", parts[i - 1], parts[i]) : "");
            }
            text += "    }\n";
            target = fmt::format("n{}", parts.front());
        } else if (!graph.fusion().nodes()->is_idle[node - 1]) {
            text += box(node - 1);
        }
        for (const std::uint32_t earlier : predecessors) {
            text += fmt::format("    {} -> {};\n", ids[earlier], target);
        }
    }
    return text;
}

}  // namespace

Result<std::vector<NodeTime>> Submission::timings() const {
    return guarded([&] {
        if (!state_->timestamps) {
            fail(ErrorCode::invalid_argument, "the scheme is not timed; create it with SchemeOptions::timing");
        }
        std::vector<std::uint64_t> ticks = unwrap(state_->timestamps->read<std::uint64_t>());
        unwrap_ticks(ticks, state_->timestamp_bits);
        const auto nanoseconds = [&](std::uint64_t count) {
            return static_cast<std::uint64_t>(std::roundl(static_cast<long double>(count) * state_->timestamp_period));
        };
        std::vector<NodeTime> times;
        times.reserve(state_->names->size());
        for (std::size_t i = 0; i < state_->names->size(); ++i) {
            const std::uint64_t start = nanoseconds(ticks[2 * i]);
            times.push_back({(*state_->names)[i], start, std::max(nanoseconds(ticks[(2 * i) + 1]), start) - start});
        }
        for (const std::vector<std::uint32_t>& kernel : state_->fusion->kernels) {
            const NodeTime whole = times[kernel.back()];
            const std::uint64_t share = whole.duration / kernel.size();
            for (std::uint64_t start = whole.start; const std::uint32_t node : kernel) {
                times[node].start = std::exchange(start, start + share);
                times[node].duration = share;
            }
        }
        return times;
    });
}

Result<std::string> perfetto_trace(std::span<const Submission> submissions) {
    return guarded([&] {
        std::vector<std::pair<NodeTime, const Submission*>> slices;
        for (const Submission& submission : submissions) {
            for (NodeTime& time : unwrap(submission.timings())) {
                slices.emplace_back(std::move(time), &submission);
            }
        }
        std::ranges::stable_sort(slices, {}, [](const auto& each) { return each.first.start; });

        // Slices of one row must not overlap, so nodes that ran at once get rows of their own.
        std::vector<std::uint64_t> row_ends;
        nlohmann::json events = nlohmann::json::array();
        for (const auto& [time, submission] : slices) {
            const auto free =
                std::ranges::find_if(row_ends, [start = time.start](std::uint64_t end) { return end <= start; });
            const auto row = static_cast<std::size_t>(free - row_ends.begin());
            row_ends.resize(std::max(row_ends.size(), row + 1));
            row_ends[row] = time.start + time.duration;
            events.push_back({{"name", time.name},
                              {"cat", "gpu"},
                              {"ph", "X"},
                              {"pid", 1},
                              {"tid", row + 1},
                              {"ts", static_cast<double>(time.start - slices.front().first.start) / 1000},
                              {"dur", static_cast<double>(time.duration) / 1000},
                              {"args", {{"scheme", submission->state_->scheme}, {"submission", submission->value()}}}});
        }
        const nlohmann::json trace{{"traceEvents", events}, {"displayTimeUnit", "ns"}};
        return dump(trace);
    });
}

Result<std::string> Scheme::graphviz() {
    return guarded([&] {
        const detail::Inspection inspection(*state_);
        detail::Unrolling& unrolling = inspection.unrolling;
        unrolling.resolve();
        const RetainedGraph& graph = unrolling.graph();
        return fmt::format("digraph {} {{\n    node [shape=box];\n{}}}\n", dot_string(state_->options.name),
                           draw(graph));
    });
}

Result<std::string> Scheme::why_not_fused(const Node& first, const Node& second) {
    return guarded([&] {
        const detail::Inspection inspection(*state_);
        detail::Unrolling& unrolling = inspection.unrolling;
        unrolling.resolve();
        const auto index_of = [&](const Node& node) {
            const std::optional<std::uint32_t> index = unrolling.index_of(*node.state_);
            if (!index) {
                fail(ErrorCode::invalid_argument, "node \"{}\" is not among those that the scheme runs",
                     node.state_->name);
            }
            return *index;
        };
        const auto [earlier, later] = std::minmax({index_of(first), index_of(second)});
        if (earlier == later) {
            fail(ErrorCode::invalid_argument, "node \"{}\" is given twice", first.state_->name);
        }
        return unrolling.graph().fusion().why_not_fused(unrolling.graph().logical(), earlier, later);
    });
}

}  // namespace ingot
