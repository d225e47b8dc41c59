#include "backend/graph/graph_parts.hpp"

#include "support/failure.hpp"

#include <algorithm>

namespace ingot {

GraphParts::GraphParts(driver::Device& device, const driver::GraphDesc& whole, const ResolvedGraph& resolved,
                       std::span<const NodeRange> nodes, const GraphParts* earlier) {
    for (const NodeRange& range : nodes) {
        const std::uint32_t natives = parts_.empty() ? 0 : parts_.back().native_range.end;
        Part& part = parts_.emplace_back(
            cut_out(whole, {resolved.start_of(range.begin), resolved.start_of(range.end)}, natives));
        if (part.operations.empty()) {
            continue;
        }
        driver::GraphDesc desc = part.desc(whole);
        if (earlier != nullptr && part.native_range.end != natives) {
            const auto same = std::ranges::find(earlier->parts_, part.native_range, &Part::native_range);
            desc.earlier = same != earlier->parts_.end() ? same->graph.get() : nullptr;
        }
        part.graph = unwrap(device.create_graph(desc));
        if (!part.graph) {
            fail(ErrorCode::unsupported, "the backend has no graphs, and so no host steps in schemes");
        }
    }
}

GraphParts::Part GraphParts::cut_out(const driver::GraphDesc& whole, NodeRange range, std::uint32_t first_native) {
    Part part{range, {first_native, first_native}};
    std::uint32_t stamps = 0;
    for (std::uint32_t at = range.begin; at < range.end; ++at) {
        driver::Operation& operation = part.operations.emplace_back(whole.operations[at]);
        if (auto* native = std::get_if<driver::Native>(&operation)) {
            native->index = part.native_range.end++ - first_native;
        } else if (auto* stamp = std::get_if<driver::Timestamp>(&operation)) {
            stamp->index = stamps++;
        }
        // The queue puts the earlier parts first.
        std::vector<std::uint32_t>& own = part.dependencies.emplace_back();
        for (const std::uint32_t earlier : whole.dependencies[at]) {
            earlier >= range.begin ? own.push_back(earlier - range.begin) : void();
        }
    }
    for (auto each = std::ranges::lower_bound(whole.conditionals, range.begin, {}, &driver::Conditional::operation);
         each != whole.conditionals.end() && each->operation < range.end; ++each) {
        part.conditionals.push_back(
            {each->operation - range.begin, each->decided_by - range.begin, each->end - range.begin});
    }
    return part;
}

driver::GraphDesc GraphParts::Part::desc(const driver::GraphDesc& whole) const {
    return {.operations = operations,
            .dependencies = dependencies,
            .arguments = whole.arguments,
            .conditionals = conditionals,
            .finds_unchanged = [&whole, first = operation_range.begin](std::uint32_t operation, std::uint64_t address) {
                return whole.finds_unchanged(first + operation, address);
            }};
}

bool GraphParts::update(const driver::GraphDesc& whole, std::span<const std::uint32_t> changed) {
    std::map<Part*, std::vector<std::uint32_t>> changes;
    for (const std::uint32_t at : changed) {
        const auto part =
            std::ranges::upper_bound(parts_, at, {}, [](const Part& each) { return each.operation_range.end; });
        if (part == parts_.end() || at < part->operation_range.begin) {
            continue;  // It belongs to a step.
        }
        driver::Operation& own = part->operations[at - part->operation_range.begin];
        if (auto* stamp = std::get_if<driver::Timestamp>(&own)) {
            stamp->destination = std::get<driver::Timestamp>(whole.operations[at]).destination;
        } else {
            own = whole.operations[at];
        }
        changes[&*part].push_back(at - part->operation_range.begin);
    }
    return std::ranges::all_of(changes, [&](const auto& each) {
        const Result<bool> updated = each.first->graph->update(each.first->desc(whole), each.second);
        return updated && updated.value();
    });
}

std::vector<Footprint> footprints_of(std::span<const NodeRange> parts, std::span<const std::uint32_t> steps,
                                     const NodeAccesses& accesses) {
    std::vector<Footprint> footprints;
    for (const NodeRange& part : parts) {
        Footprint& footprint = footprints.emplace_back();
        for (std::uint32_t node = part.begin; node < part.end; ++node) {
            if (!std::ranges::binary_search(steps, node)) {
                std::ranges::for_each(accesses.of(node), [&](const MemoryAccess& each) { footprint.add(each); });
            }
        }
    }
    return footprints;
}

}  // namespace ingot
