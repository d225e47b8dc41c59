#include "backend/graph/node_touches.hpp"

#include "support/basics.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {
namespace {

using Pattern = Touch::Pattern;

/// Gathers a node's touches.
class TouchFinder {
public:
    TouchFinder(const LogicalGraph& graph, Resolution& resolution, NodeTouches& node)
        : graph_(graph), resolution_(resolution), node_(node), dispatch_(*node.dispatch), pipeline_(*node.pipeline) {}

    void run() {
        const std::vector<Parameter>& parameters = pipeline_.reflection->parameters;
        bound_.resize(parameters.size());
        for (std::uint32_t i = 0; i < parameters.size(); ++i) {
            if (parameters[i].kind != ParameterKind::value && parameters[i].used) {
                add_binding(i, parameters[i]);
            }
        }
        add_listed();
        for (const DispatchData::HandleBinding& handle : dispatch_.handles) {
            node_.touches.push_back(whole(handle.resource, handle.writes));
        }
        for (const BindingRule& rule : pipeline_.handles) {
            const auto is_own = [&](const auto& handle) { return handle.offset == 4 * rule.word; };
            if (dispatch_.words[rule.word] != 0 && std::ranges::none_of(dispatch_.handles, is_own)) {
                node_.touches.push_back(whole(BindlessIndex{dispatch_.words[rule.word]}, rule));
            }
        }
        for (const BufferUse& use : dispatch_.declared.buffers) {
            add_declared(use.buffer, use.access);
        }
        for (const TextureUse& use : dispatch_.declared.textures) {
            add_declared(use.texture, use.access);
        }
        if (const auto* counts = std::get_if<CountsBuffer>(&dispatch_.size)) {
            node_.touches.push_back(whole(counts->buffer, false));
        }
    }

private:
    static Touch whole(const ResourceRecord& record, bool writes) {
        return {MemoryRegion::in(space::addresses, record.address(), record.size()), record.storage->aliases, writes};
    }

    Touch whole(const AnyHandle& resource, bool writes) {
        if (const LogicalView* view = graph_.view_of(resource)) {
            return {MemoryRegion::in(space::first_transient + view->transient, view->desc.offset, view->desc.size),
                    {},
                    writes};
        }
        const auto* texture = std::get_if<TextureHandle>(&resource);
        return texture != nullptr ? whole(resolution_.texture(*texture), writes)
                                  : whole(resolution_.buffer(std::get<BufferHandle>(resource)), writes);
    }

    Touch whole(BindlessIndex index, const BindingRule& rule) {
        return rule.dimensions != 0 ? whole(resolution_.texture(index), rule.writes)
                                    : whole(resolution_.buffer(index), rule.writes);
    }

    void add_binding(std::uint32_t position, const Parameter& parameter) {
        const BindingRule& rule = pipeline_.bindings[parameter.index];
        const auto of_buffer = [&](BufferHandle buffer) {
            // A transient that is kept in registers meets no other check.
            const LogicalView* view = graph_.view_of(buffer);
            const std::uint32_t stride = view == nullptr || view->desc.stride == any_stride ? 0 : view->desc.stride;
            if ((view != nullptr && view->desc.offset % rule.alignment != 0) ||
                (rule.stride != 0 && stride != 0 && stride != rule.stride)) {
                fail(ErrorCode::stride_mismatch, "parameter \"{}\" cannot take its transient", parameter.name);
            }
            if (parameter.table_length != 0) {
                fail(ErrorCode::unsupported, "table \"{}\" can lead to any texture", parameter.name);
            }
            return whole(buffer, rule.writes);
        };
        using Found = std::optional<Touch>;
        Found touch = std::visit(Overloaded{[&](BufferHandle buffer) -> Found { return of_buffer(buffer); },
                                            [&](TextureHandle texture) -> Found { return whole(texture, rule.writes); },
                                            [&](BindlessIndex index) -> Found { return whole(index, rule); },
                                            [](const auto&) -> Found { return std::nullopt; }},
                                 dispatch_.bindings[parameter.index]);
        if (!touch) {
            return;
        }
        touch->parameter = &parameter;
        const ArgumentLayout& layout = pipeline_.arguments;
        const bool is_reached = std::ranges::count(layout.buffers, position, &ArgumentLayout::Buffer::parameter) != 0 ||
                                std::ranges::count(layout.images, position, &ArgumentLayout::Image::parameter) != 0;
        if (is_reached && !std::ranges::binary_search(pipeline_.accesses.listed, position)) {
            node_.touches.push_back(*touch);
        }
        bound_[position] = std::move(touch);
    }

    /// A declaration of a bound resource says no more than the code does.
    void add_declared(const AnyHandle& resource, Access access) {
        if (!binds(dispatch_, resource)) {
            node_.touches.push_back(whole(resource, access != Access::read));
        }
    }

    std::optional<std::uint64_t> argument(const IndexTerm& term) const {
        const auto [first, second, unused] = term.operands;
        std::span<const std::byte> bytes = std::as_bytes(std::span(dispatch_.words));
        if (term.op == IndexTerm::Op::length) {
            const std::optional<Touch>& buffer = bound_.at(first);
            return buffer && second != 0
                       ? std::optional(std::min<std::uint64_t>(
                             (buffer->region.end.offset - buffer->region.begin.offset) / second, UINT32_MAX))
                       : std::nullopt;
        }
        if (term.op == IndexTerm::Op::broadcast) {
            const auto* value = std::get_if<Slice>(&dispatch_.bindings[pipeline_.reflection->parameters[first].index]);
            bytes = value != nullptr ? value->of(bytes) : bytes.first(0);
        }
        const std::size_t offset = term.op == IndexTerm::Op::value ? first : second;
        std::uint64_t bits = 0;
        if (offset + (term.bits / 8) > bytes.size()) {
            return std::nullopt;
        }
        std::memcpy(&bits, &bytes[offset], term.bits / 8);
        return bits;
    }

    void add_listed() {
        const ThreadFormulas formulas(pipeline_.accesses.terms, node_.space,
                                      [&](const IndexTerm& term) { return argument(term); });
        for (const BufferAccess& access : pipeline_.accesses.accesses) {
            const std::optional<Touch>& buffer = bound_[access.parameter];
            if (buffer && std::ranges::binary_search(pipeline_.accesses.listed, access.parameter)) {
                Touch& touch = node_.touches.emplace_back(*buffer);
                touch.writes = access.kind != BufferAccess::Kind::load;
                touch.access = &access;
                if (const std::optional<Linear> index = formulas.number(access.index)) {
                    touch.pattern = pattern_of(*index, formulas.where_true(access.condition), access, touch.region);
                }
            }
        }
    }

    std::optional<Pattern> pattern_of(const Linear& index, ThreadBounds threads, const BufferAccess& access,
                                      const MemoryRegion& region) const {
        const ThreadSpace& space = node_.space;
        const auto [lowest, highest] = index.range(space, space.all());
        const auto is_words = [](std::int64_t bytes) { return bytes % 4 == 0; };
        const bool is_bytes = pipeline_.reflection->parameters[access.parameter].kind == ParameterKind::byte_buffer;
        // An offset in a byte-addressed buffer wraps, and loses the bits below its alignment. A last word that is not
        // whole is out of bounds.
        if (std::max(-lowest, highest) * access.stride > 0x1p48 ||
            (is_bytes && (region.end.offset - region.begin.offset) % 4 != 0) ||
            (is_bytes && access.stride == 1 &&
             (lowest + access.offset < 0 || highest + access.offset + access.size > 0x1p32 ||
              !is_words(index.constant + access.offset) || !std::ranges::all_of(index.per_group, is_words) ||
              !std::ranges::all_of(index.per_thread, is_words)))) {
            return std::nullopt;
        }
        threads.must = space.is_known ? threads.must : ThreadBox();
        Pattern pattern{index, access.size, threads};
        const std::int64_t stride = access.stride;
        pattern.start.constant =
            static_cast<std::int64_t>(region.begin.offset) + (index.constant * stride) + access.offset;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            pattern.start.per_group[axis] *= stride;
            pattern.start.per_thread[axis] *= stride;
        }
        if (!threads.may.is_empty()) {
            const auto [first, last] = index.range(space, threads.may);
            const double end =
                is_bytes && access.stride == 1 ? last + access.offset + access.size : (last + 1) * access.stride;
            pattern.may_overrun = first < 0 || end > static_cast<double>(region.end.offset - region.begin.offset);
        }
        return pattern;
    }

    const LogicalGraph& graph_;
    Resolution& resolution_;
    NodeTouches& node_;
    const DispatchData& dispatch_;
    const PipelineRecord& pipeline_;
    /// By parameter.
    std::vector<std::optional<Touch>> bound_;
};

ThreadSpace space_of(const DispatchData& dispatch, const Reflection& reflection, const Limits& limits) {
    const auto* counts = std::get_if<CountsBuffer>(&dispatch.size);
    const Groups given = counts == nullptr ? std::get<Groups>(dispatch.size) : Groups();
    // What is proved of one group holds for none.
    ThreadSpace space{.groups = {std::max(given.x, 1U), std::max(given.y, 1U), std::max(given.z, 1U)},
                      .is_known = counts == nullptr && !is_empty(given)};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::int64_t size = space.group_size[axis] = reflection.group_size.at(axis);
        if (counts != nullptr && axis < counts->axes) {
            // Past this, two threads would have one position.
            space.groups[axis] = std::min<std::int64_t>(limits.max_groups.at(axis), (std::int64_t{1} << 32) / size);
        }
        if (space.groups[axis] > limits.max_groups.at(axis) || space.groups[axis] * size > std::int64_t{1} << 32) {
            fail(ErrorCode::limit_exceeded, "it has too many groups");
        }
    }
    return space;
}

/// From one thread to the next in some direction, and how many threads there are in that direction.
struct Stride {
    std::int64_t bytes = 0;
    std::int64_t count = 0;
    std::size_t axis = 0;

    friend auto operator<=>(const Stride&, const Stride&) = default;
};
/// Bytes that thread zero would touch.
struct ByteRange {
    std::int64_t begin = 0;
    std::int64_t end = 0;

    friend auto operator<=>(const ByteRange&, const ByteRange&) = default;
};

/// The directions in which a box has more than one thread. Those of a thread's group come in pairs with those within
/// it.
std::vector<Stride> strides_of(const NodeTouch& each, const ThreadBox& box) {
    const Linear& start = each.touch->pattern.value_or(Pattern()).start;
    const ThreadSpace& space = each.node->space;
    std::vector<Stride> strides;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (const std::optional<std::int64_t> even = start.step(space, axis)) {
            if (box.end[axis] > 1) {
                strides.push_back({*even, box.end[axis], axis});
            }
        } else {
            strides.push_back({start.per_thread[axis], space.group_size[axis], axis});
            strides.push_back({start.per_group[axis], ((box.end[axis] - 1) / space.group_size[axis]) + 1, axis});
        }
    }
    return strides;
}

double reach_of(std::span<const Stride> strides) {
    double reach = 0;
    for (const auto& [bytes, count, axis] : strides) {
        reach += static_cast<double>(bytes) * static_cast<double>(count - 1);
    }
    return reach;
}

/// Whether no two threads' copies of the ranges overlap. Both lists are in rising order.
bool keeps_threads_apart(std::span<const ByteRange> ranges, std::span<const Stride> strides) {
    if (strides.empty()) {
        return true;
    }
    const std::span inner = strides.first(strides.size() - 1);
    // Ranges that no thread's copies bring together are taken by themselves, as the arrays of one buffer are.
    while (!ranges.empty()) {
        std::int64_t end = ranges[0].end;
        std::size_t count = 1;
        for (; count < ranges.size() && static_cast<double>(ranges[count].begin - end) < reach_of(strides); ++count) {
            end = std::max(end, ranges[count].end);
        }
        const double width = static_cast<double>(end - ranges[0].begin) + reach_of(inner);
        if ((strides.back().count > 1 && width > static_cast<double>(strides.back().bytes)) ||
            !keeps_threads_apart(ranges.first(count), inner)) {
            return false;
        }
        ranges = ranges.subspan(count);
    }
    return true;
}

/// The ranges that the certain stores for these threads cover with no gap, from `begin` on. It gives their end.
std::int64_t end_of_stores(std::span<const NodeTouch> stores, const ThreadBox& threads, std::int64_t begin) {
    std::vector<ByteRange> ranges;
    for (const auto& [node, touch] : stores) {
        const std::optional<Pattern>& pattern = touch->pattern;
        if (pattern && touch->access->kind == BufferAccess::Kind::store && touch->access->is_dense != 0 &&
            pattern->threads.must.contains(threads)) {
            ranges.push_back({pattern->start.constant, pattern->start.constant + pattern->size});
        }
    }
    std::ranges::sort(ranges);
    for (const ByteRange& range : ranges) {
        begin = range.begin <= begin ? std::max(begin, range.end) : begin;
    }
    return begin;
}

}  // namespace

std::optional<std::uint32_t> Touch::transient() const {
    return region.begin.space >= space::first_transient
               ? std::optional(static_cast<std::uint32_t>(region.begin.space - space::first_transient))
               : std::nullopt;
}

Result<NodeTouches> NodeTouches::of(const LogicalGraph& graph, std::uint32_t index, Resolution& resolution) {
    const auto* dispatch = std::get_if<DispatchData>(&graph.nodes[index].work);
    const auto is_words = [](const command::Binding& each) {
        return std::holds_alternative<command::BufferWords>(each);
    };
    if (dispatch == nullptr || std::ranges::any_of(dispatch->bindings, is_words)) {
        return Error{ErrorCode::unsupported, "it is not a single dispatch of a shader of yours"};
    }
    // Touches are compared in pairs.
    constexpr std::size_t most_resources = 64;
    if (graph.nodes[index].operands.size() > most_resources) {
        return Error{ErrorCode::limit_exceeded, fmt::format("it names more than {} resources", most_resources)};
    }
    NodeTouches node{index, dispatch};
    const Result<void> found = guarded([&] {
        const Reflection& reflection = *resolution.pipeline(dispatch->pipeline).reflection;
        if (!reflection.reaches_further && dispatch->declared.sets.empty()) {
            node.space = space_of(*dispatch, reflection, resolution.device().adapter.limits);
            node.pipeline = resolution.share(dispatch->pipeline);
            TouchFinder(graph, resolution, node).run();
        }
    });
    if (!found || !node.pipeline) {
        return found ? Error{ErrorCode::unsupported, "it can reach memory that no parameter names"} : found.error();
    }
    return node;
}

bool binds(const DispatchData& dispatch, const AnyHandle& resource) {
    const auto is_resource = Overloaded{[&](BufferHandle buffer) { return resource == AnyHandle(buffer); },
                                        [&](TextureHandle texture) { return resource == AnyHandle(texture); },
                                        [](const auto&) { return false; }};
    return std::ranges::any_of(dispatch.bindings,
                               [&](const auto& binding) { return std::visit(is_resource, binding); });
}

bool may_overlap(const Touch& a, const Touch& b) {
    const auto shifted = [](const Touch& touch, const TrackedMemory::Alias& alias) {
        const auto [begin, end] = touch.region;
        return MemoryRegion::in(alias.space, begin.offset + alias.shift, end.offset - begin.offset);
    };
    return a.region.overlaps(b.region) || std::ranges::any_of(a.aliases, [&](const auto& own) {
               return std::ranges::any_of(
                   b.aliases, [&](const auto& other) { return shifted(a, own).overlaps(shifted(b, other)); });
           });
}

bool stay_with_their_threads(std::span<const NodeTouch> touches) {
    ThreadBox box;
    std::vector<ByteRange> ranges;
    const NodeTouch* first = nullptr;
    for (const NodeTouch& each : touches) {
        const std::optional<Pattern>& pattern = each.touch->pattern;
        // Where two wrappers have one memory at different addresses, their patterns cannot be compared.
        if (!pattern || !std::ranges::equal(
                            each.touch->aliases, touches[0].touch->aliases,
                            [](const auto& a, const auto& b) { return a.space == b.space && a.shift == b.shift; })) {
            return false;
        }
        if (!pattern->threads.may.is_empty()) {
            box = box.hull(pattern->threads.may);
            ranges.push_back({pattern->start.constant, pattern->start.constant + pattern->size});
            first = first != nullptr ? first : &each;
        }
    }
    if (first == nullptr) {
        return true;
    }
    std::vector<Stride> strides = strides_of(*first, box);
    if (!std::ranges::all_of(touches, [&](const NodeTouch& each) {
            return each.touch->pattern.value_or(Pattern()).threads.may.is_empty() || strides_of(each, box) == strides;
        })) {
        return false;
    }
    std::ranges::for_each(strides, [](Stride& each) { each.bytes = std::abs(each.bytes); });
    std::ranges::sort(strides);
    std::ranges::sort(ranges);
    return keeps_threads_apart(ranges, strides);
}

bool is_stored_first(const NodeTouch& load, std::span<const NodeTouch> stores) {
    const Pattern pattern = load.touch->pattern.value_or(Pattern());
    // A store that is outside its view is dropped, so the load must be outside too.
    std::vector<NodeTouch> alike;
    std::ranges::copy_if(stores, std::back_inserter(alike), [&](const NodeTouch& store) {
        return !store.touch->pattern.value_or(Pattern()).may_overrun ||
               (store.touch->region == load.touch->region && store.touch->access->stride == load.touch->access->stride);
    });
    return pattern.threads.may.is_empty() ||
           end_of_stores(alike, pattern.threads.may, pattern.start.constant) >= pattern.start.constant + pattern.size;
}

bool overwrites_transient(const NodeTouches& node, std::uint32_t transient, std::uint64_t size) {
    std::vector<NodeTouch> stores;
    for (const Touch& touch : node.touches) {
        if (touch.transient() != transient) {
            continue;
        }
        const bool is_whole = touch.region.begin.offset == 0 && touch.region.end.offset == size;
        if (!touch.pattern || touch.access->kind != BufferAccess::Kind::store || !is_whole ||
            size % touch.access->stride != 0) {
            return false;
        }
        stores.push_back({&node, &touch});
    }
    return std::ranges::any_of(stores, [&](const NodeTouch& model) {
        const ThreadBox box = model.touch->pattern.value_or(Pattern()).threads.must;
        if (box.is_empty() || box.begin != PerAxis{}) {
            return false;
        }
        std::vector<Stride> strides = strides_of(model, box);
        std::vector<NodeTouch> alike;
        std::ranges::copy_if(stores, std::back_inserter(alike),
                             [&](const NodeTouch& each) { return strides_of(each, box) == strides; });
        // The first thread covers some bytes from the start, and each direction must carry on where those end.
        auto covered = static_cast<double>(end_of_stores(alike, box, 0));
        std::ranges::sort(strides);
        for (const Stride& stride : strides) {
            if (stride.bytes > 0 && static_cast<double>(stride.bytes) <= covered) {
                covered += reach_of({&stride, 1});
            }
        }
        const auto is_even = [&](std::size_t axis) {
            return model.touch->pattern.value_or(Pattern()).start.step(node.space, axis) ||
                   box.end[axis] % node.space.group_size[axis] == 0;
        };
        return covered >= static_cast<double>(size) && is_even(0) && is_even(1) && is_even(2);
    });
}

}  // namespace ingot
