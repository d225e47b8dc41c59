#include "backend/graph/fused_run.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

Touch::Pattern pattern_at(const NodeTouch& each) { return each.touch->pattern.value_or(Touch::Pattern()); }

bool are_alike(const NodeTouch& a, const NodeTouch& b) {
    const auto facts = [](const NodeTouch& each) {
        const Touch::Pattern pattern = pattern_at(each);
        return std::tuple(each.touch->region, each.touch->writes, each.touch->pattern.has_value(), pattern.start,
                          pattern.size, pattern.threads.may, each.node->space.group_size, each.node->space.groups);
    };
    return facts(a) == facts(b) && a.touch->aliases.empty() && b.touch->aliases.empty();
}

std::string describe_touch(const Touch& touch) {
    return touch.parameter != nullptr ? fmt::format("parameter \"{}\"", touch.parameter->name)
                                      : "a handle, its counts or what it declares";
}

PerAxis threads_of(const NodeTouches& node) {
    const auto [x, y, z] = std::get<Groups>(node.dispatch->size);
    const PerAxis& size = node.space.group_size;
    return {size[0] * x, size[1] * y, size[2] * z};
}

/// What a kernel's parts declare, but for the reads that could hide another part's writes.
void add_declarations(const LogicalGraph& graph, const DispatchData& part, std::span<const BufferHandle> kept,
                      Declarations& all) {
    const auto is_kept = [&](BufferHandle buffer) {
        const LogicalView* view = graph.view_of(buffer);
        return view != nullptr && std::ranges::any_of(kept, [&](BufferHandle each) {
                   return graph.view_of(each)->transient == view->transient;
               });
    };
    const auto add = [&](const AnyHandle& resource, Access access) {
        if (access != Access::read || !binds(part, resource)) {
            all.add(resource, access == Access::read ? access : Access::read_write);
        }
    };
    for (const auto& [buffer, access] : part.declared.buffers) {
        if (!is_kept(buffer)) {
            add(buffer, access);
        }
    }
    for (const auto& [texture, access] : part.declared.textures) {
        add(texture, access);
    }
}

}  // namespace

std::string_view obstacle_in(const PipelineRecord& pipeline) {
    if (!pipeline.accesses.obstacle.empty() || !pipeline.takes_context) {
        return pipeline.accesses.obstacle;
    }
    // Its reports name one node, and its loops have a limit that parts would share.
    return !pipeline.print_formats.empty() ? "prints" : "is checked, or has loops that this device may end early";
}

std::optional<std::string> FusedRun::difference_in_threads(const NodeTouches& node) const {
    const NodeTouches& first = parts_.front();
    const auto* counts = std::get_if<CountsBuffer>(&node.dispatch->size);
    const auto* first_counts = std::get_if<CountsBuffer>(&first.dispatch->size);
    if (counts != nullptr || first_counts != nullptr) {
        const auto fields = [](const CountsBuffer& each) {
            return std::tuple(each.buffer, each.offset, each.axes, each.are_threads);
        };
        return counts != nullptr && first_counts != nullptr && fields(*counts) == fields(*first_counts) &&
                       node.space.group_size == first.space.group_size
                   ? std::nullopt
                   : std::optional("an indirect dispatch needs the same counts and size of group in both");
    }
    // The kernel has the groups of its first part.
    const auto group_threads = [](const NodeTouches& each) {
        return std::min<std::int64_t>(each.space.group_size[0] * each.space.group_size[1] * each.space.group_size[2],
                                      32);
    };
    if (group_threads(first) < group_threads(node)) {
        return "the groups of the first are so small that they would slow the second down";
    }
    const PerAxis own = threads_of(node);
    const PerAxis others = threads_of(first);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (std::abs(own[axis] - others[axis]) >= std::max(node.space.group_size[axis], first.space.group_size[axis])) {
            return fmt::format("they have {} and {} threads", fmt::join(others, " x "), fmt::join(own, " x "));
        }
    }
    return std::nullopt;
}

std::optional<FusedRun::Obstacle> FusedRun::add(const NodeTouches& node) {
    if (!parts_.empty()) {
        const auto is_fast = [](const NodeTouches& each) {
            return each.pipeline->options.float_mode == FloatMode::fast;
        };
        std::optional<std::string> reason = difference_in_threads(node);
        if (graph_.nodes[node.node].condition != graph_.nodes[parts_.front().node].condition) {
            reason = "the GPU may run one of them and skip the other";
        } else if (is_fast(node) != is_fast(parts_.front())) {
            reason = "only one of them has the float mode fast";
        } else if (parts_.size() == most_parts) {
            reason = fmt::format("a fused kernel has at most {} nodes", most_parts);
        }
        if (reason) {
            return Obstacle{parts_.front().node, std::move(*reason)};
        }
    }
    std::size_t needs = parts_.size();
    for (const Touch& touch : node.touches) {
        for (const auto& [earlier, position] : distinct_) {
            if ((!touch.writes && !earlier.touch->writes) || !may_overlap(touch, *earlier.touch)) {
                continue;
            }
            if (!stay_with_their_threads(std::array{earlier, NodeTouch{&node, &touch}})) {
                return Obstacle{earlier.node->node,
                                fmt::format("what one thread of the first {} through {}, another thread of the second "
                                            "may {} through {}",
                                            earlier.touch->writes ? "writes" : "reads", describe_touch(*earlier.touch),
                                            touch.writes ? "write" : "read", describe_touch(touch))};
            }
            needs = std::min(needs, position);
        }
    }
    needs_.push_back(needs);
    const NodeTouches& added = parts_.emplace_back(node);
    for (const Touch& touch : added.touches) {
        const NodeTouch own{&added, &touch};
        if (std::ranges::none_of(distinct_, [&](const auto& each) { return are_alike(each.first, own); })) {
            distinct_.emplace_back(own, parts_.size() - 1);
        }
    }
    return std::nullopt;
}

void FusedRun::clear() {
    parts_.clear();
    distinct_.clear();
    needs_.clear();
}

std::vector<std::size_t> FusedRun::cuts() const {
    std::vector<std::size_t> found;
    for (std::size_t at = parts_.size(), needed = at; at-- != 0;) {
        needed = std::min(needed, needs_[at]);
        if (needed == at) {
            found.insert(found.begin(), at);
        }
    }
    return found;
}

std::vector<NodeTouch> FusedRun::touches_of(std::uint32_t transient) const {
    std::vector<NodeTouch> found;
    for (const NodeTouches& part : parts_) {
        for (const Touch& touch : part.touches) {
            if (touch.transient() == transient) {
                found.push_back({&part, &touch});
            }
        }
    }
    return found;
}

std::uint32_t FusedRun::place_in_registers(std::vector<NodeTouch> touches, std::uint32_t first,
                                           std::map<const Touch*, std::uint32_t>& positions) {
    std::ranges::sort(touches, {}, [](const NodeTouch& each) { return pattern_at(each).start.constant; });
    // Bytes that overlap stay together, and every byte keeps its place within a word.
    std::int64_t end = first;
    std::optional<std::int64_t> shift;
    for (const NodeTouch& each : touches) {
        const std::int64_t start = pattern_at(each).start.constant;
        if (!shift || start + *shift >= end) {
            shift = (((end + 3) & ~std::int64_t{3}) - (start & ~std::int64_t{3}));
        }
        positions[each.touch] = static_cast<std::uint32_t>(start + *shift);
        end = std::max(end, start + *shift + pattern_at(each).size);
    }
    return static_cast<std::uint32_t>(end);
}

std::map<std::uint32_t, FusedRun::Keeping> FusedRun::transients() const {
    std::map<std::uint32_t, Keeping> found;
    for (const NodeTouches& part : parts_) {
        for (const std::uint32_t transient : graph_.transients_of(graph_.nodes[part.node])) {
            found[transient] = Keeping::never;
        }
    }
    for (auto& [transient, keeping] : found) {
        const std::vector<NodeTouch> touches = touches_of(transient);
        const auto fits = [&, size = graph_.transients[transient].size](const NodeTouch& each) {
            return each.touch->pattern && each.touch->access->fits_registers != 0 &&
                   size / each.touch->access->stride <= UINT32_MAX;
        };
        std::map<const Touch*, std::uint32_t> positions;
        if (!std::ranges::all_of(touches, fits) || !stay_with_their_threads(touches) ||
            place_in_registers(touches, 0, positions) > most_register_bytes) {
            continue;
        }
        const auto needs_nothing_earlier = [&](const NodeTouch& each) {
            const auto own_part = std::ranges::find(touches, each.node, &NodeTouch::node);
            return each.touch->writes || is_stored_first(each, {touches.begin(), own_part});
        };
        keeping = std::ranges::all_of(touches, needs_nothing_earlier) ? Keeping::always : Keeping::if_alone;
    }
    return found;
}

Groups FusedRun::groups() const {
    PerAxis counts{};
    for (const NodeTouches& part : parts_) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::int64_t size = parts_.front().space.group_size[axis];
            counts[axis] = std::max(counts[axis], (threads_of(part)[axis] + size - 1) / size);
        }
    }
    const auto narrow = [](std::int64_t count) {
        return static_cast<std::uint32_t>(std::min<std::int64_t>(count, UINT32_MAX));
    };
    return {narrow(counts[0]), narrow(counts[1]), narrow(counts[2])};
}

const LogicalView* FusedRun::view_at(const NodeTouches& part, const Parameter& parameter) const {
    const auto* buffer = parameter.kind != ParameterKind::value
                             ? std::get_if<BufferHandle>(&part.dispatch->bindings[parameter.index])
                             : nullptr;
    return buffer != nullptr ? graph_.view_of(*buffer) : nullptr;
}

FusedKey FusedRun::key(std::span<const std::uint32_t> kept, bool is_cautious) const {
    std::map<const Touch*, std::uint32_t> positions;
    for (std::uint32_t end = 0; const std::uint32_t transient : kept) {
        end = place_in_registers(touches_of(transient), end, positions);
    }
    FusedKey key{.is_indirect = std::holds_alternative<CountsBuffer>(parts_.front().dispatch->size)};
    const Groups all = key.is_indirect ? Groups() : groups();
    for (const NodeTouches& part : parts_) {
        PartShape shape;
        shape.is_guarded =
            !key.is_indirect && (is_cautious || part.space.group_size != parts_.front().space.group_size ||
                                 std::get<Groups>(part.dispatch->size) != all);
        const std::vector<Parameter>& parameters = part.pipeline->reflection->parameters;
        for (std::uint32_t i = 0; i < parameters.size(); ++i) {
            const LogicalView* view = view_at(part, parameters[i]);
            if (view == nullptr || !std::ranges::binary_search(kept, view->transient)) {
                continue;
            }
            const auto may_overrun = [&](const Touch& touch) {
                return touch.parameter == &parameters[i] && (is_cautious || pattern_at({&part, &touch}).may_overrun);
            };
            const bool is_bounded = std::ranges::any_of(part.touches, may_overrun) ||
                                    std::ranges::count(part.pipeline->accesses.measured, i) != 0;
            shape.kept.push_back({i, is_bounded ? 1U : 0U});
        }
        for (const Touch& touch : part.touches) {
            if (const auto position = positions.find(&touch); position != positions.end()) {
                shape.positions.push_back(position->second);
            }
        }
        key.parts.push_back({part.pipeline, std::move(shape)});
    }
    return key;
}

DispatchData FusedRun::dispatch(const FusedKey& key, PipelineHandle kernel, const Reflection& reflection) const {
    DispatchData all{.pipeline = kernel, .reflection = &reflection, .size = parts_.front().dispatch->size};
    if (!key.is_indirect) {
        all.size = groups();
    }
    std::vector<std::uint32_t> own_words{0};
    std::vector<std::uint32_t> values;
    std::vector<BufferHandle> kept;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
        const DispatchData& part = *parts_[i].dispatch;
        const PipelineRecord& pipeline = *parts_[i].pipeline;
        const std::uint32_t word_count = pipeline.reflection->word_count;
        const std::size_t first_binding = all.bindings.size();
        // The values of broadcasts and tables follow the user words, in a part and in the kernel.
        for (command::Binding binding : part.bindings) {
            if (auto* value = std::get_if<Slice>(&binding)) {
                value->begin += 4 * (reflection.word_count + values.size() - word_count);
            }
            all.bindings.push_back(binding);
        }
        all.words.insert(all.words.end(), part.words.begin(), part.words.begin() + word_count);
        values.insert(values.end(), part.words.begin() + word_count, part.words.end());

        if (key.parts[i].shape.is_guarded) {
            const auto [x, y, z] = std::get<Groups>(part.size);
            own_words.insert(own_words.end(), {x, y, z});
        }
        for (const auto& [position, is_bounded] : key.parts[i].shape.kept) {
            const std::uint32_t index = pipeline.reflection->parameters[position].index;
            kept.push_back(std::get<BufferHandle>(std::exchange(all.bindings[first_binding + index], Unbound())));
            if (const std::uint32_t stride = pipeline.bindings[index].stride; is_bounded != 0) {
                const std::uint64_t length = graph_.view_of(kept.back())->desc.size / (stride != 0 ? stride : 4);
                own_words.push_back(static_cast<std::uint32_t>(std::min<std::uint64_t>(length, UINT32_MAX)));
            }
        }
    }
    all.words.insert(all.words.end(), own_words.begin(), own_words.end());
    all.words.insert(all.words.end(), values.begin(), values.end());
    for (const NodeTouches& part : parts_) {
        add_declarations(graph_, *part.dispatch, kept, all.declared);
    }
    return all;
}

}  // namespace ingot
