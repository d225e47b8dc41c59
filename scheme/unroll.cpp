#include "scheme/unroll.hpp"

#include "support/basics.hpp"

namespace ingot::detail {
namespace {

class Unroller {
public:
    explicit Unroller(SchemeState& scheme) : scheme_(scheme) {}

    UnrolledScheme run() && {
        scheme_.for_each_part([](SchemeState& part) { part.is_invalidated = false; });
        try {
            add_steps(scheme_.steps);
        } catch (const Failure&) {
            if (!mistake_) {
                throw;
            }
        }
        if (mistake_) {
            throw_mistake(*mistake_);
        }
        keep_transients_to_end();
        if (layout_.counts) {
            LogicalView& view = graph_.views[layout_.counts.index];
            graph_.transients[view.transient].size = view.desc.size = std::uint64_t{4} * position_.count_word;
            graph_.counts = layout_.counts;
        }
        names_.shrink_to_fit();
        origins_.shrink_to_fit();
        graph_.names = std::make_shared<const NodeNames>(std::move(names_));
        return {std::move(graph_), std::move(layout_), std::move(origins_)};
    }

    [[noreturn]] void report(const Mistake& mistake) && {
        mistake_ = mistake;
        static_cast<void>(guarded([&] { add_steps(scheme_.steps); }));
        throw_mistake(mistake);
    }

private:
    /// Rounds and includes need not add nodes, so each have a limit of their own.
    static constexpr std::size_t most_passes = std::size_t{4} * Scheme::max_nodes;
    static constexpr std::size_t most_open_groups = 1000;

    std::uint32_t node_count() const { return static_cast<std::uint32_t>(names_.size()); }

    /// Includes can nest deeper than the thread's stack would allow, so this keeps a stack of its own.
    void add_steps(const std::vector<Step>& steps) {
        const std::size_t outside = pending_.size();
        pending_.emplace_back(steps);
        while (pending_.size() > outside) {
            if (pending_.back().empty()) {
                pending_.pop_back();
                continue;
            }
            const Step& step = std::exchange(pending_.back(), pending_.back().subspan(1)).front();
            std::visit(Overloaded{[&](const std::shared_ptr<NodeState>& node) { add_node(*node); },
                                  [&](const std::shared_ptr<RepeatState>& group) { add_group(*group); },
                                  [&](const std::shared_ptr<SchemeState>& part) { enter(*part); },
                                  [&](const std::shared_ptr<PairState>& pair) {
                                      layout_.pairs.try_emplace(pair, UnrolledLayout::Pair{pair->side})
                                          .first->second.swaps.push_back(position_.number);
                                  }},
                       step);
        }
    }

    void enter(const SchemeState& part) {
        if (++includes_ > most_passes) {
            fail(ErrorCode::limit_exceeded, "unrolled, the scheme includes others more than {} times", most_passes);
        }
        pending_.emplace_back(part.steps);
    }

    [[noreturn]] void throw_mistake(const Mistake& mistake) {
        if (!mistaken_node_) {  // The node is in no round that runs.
            mistaken_node_ = node_count();
            names_.add(mistake.node_name, mistake.site, NodeNames::Kind::ingots);
        }
        fail(mistake.error.code, "{}: {}", names_.describe(*mistaken_node_), mistake.error.message);
    }

    void add_node(const NodeState& node) {
        const std::string name = layout_.name_at(node.name, position_);
        if (!mistake_) {
            try {
                emitter_.move_to(position_);
                for_each_resource(node, [&](const Resource& resource) { introduce(resource, &node); });
                emitter_.emit(node);
                origins_.push_back(
                    {&node, position_, node_count(), static_cast<std::uint32_t>(emitter_.emitted().size())});
                take_emitted(name, node.site, NodeNames::Kind::users);
                return;
            } catch (const Failure& failure) {
                mistake_ = {failure.error(), &node, node.name, node.site};
            }
        }
        if (!mistaken_node_ && mistake_->node == &node && mistake_->node_name == node.name) {
            mistaken_node_ = node_count();
        }
        names_.add(name, node.site, NodeNames::Kind::users);
        check_node_count();
    }

    /// Numbers a transient or a view at its first use. Returns the number of the whole transient, if there is one.
    std::optional<std::uint32_t> introduce(const Resource& resource, const NodeState* user) {
        const auto transient = layout_.transient_at(resource, position_.number);
        if (!transient) {
            return std::nullopt;
        }
        const std::shared_ptr<TransientState>& whole = whole_of(transient);
        const bool is_new = !layout_.transients.contains(transient);
        if (is_new) {
            transient->check();
        }
        if (!layout_.transients.contains(whole)) {
            introduce_whole(whole, user);
        }
        const std::uint32_t number = graph_.views[layout_.transients.at(whole).number].transient;
        if (is_new && transient != whole) {
            layout_.transients[transient] = {add_view(number, *transient).index, transient->desc.size};
        }
        return number;
    }

    /// Fills the transient with zeros here, if it needs that.
    void introduce_whole(const std::shared_ptr<TransientState>& whole, const NodeState* user) {
        const BufferHandle buffer = add_transient(*whole, LogicalTransient::Role::ordinary);
        const bool has_zero_fill = needs_zero_fill(emitter_, user, *whole);
        layout_.transients[whole] = {buffer.index, whole->desc.size, position_.number, has_zero_fill};
        if (has_zero_fill) {
            append({command::Fill{buffer, 0, to_end, 0}, {}}, "zero " + whole->name(), {}, NodeNames::Kind::ingots);
        }
    }

    BufferHandle add_transient(const TransientState& whole, LogicalTransient::Role role) {
        graph_.transients.push_back({whole.desc.size, node_count(), role});
        return add_view(static_cast<std::uint32_t>(graph_.transients.size() - 1), whole);
    }

    BufferHandle add_view(std::uint32_t transient, const TransientState& view) {
        graph_.views.push_back({transient, {view.offset, view.size(), view.desc.stride, view.name()}});
        return late_buffer(static_cast<std::uint32_t>(graph_.views.size() - 1));
    }

    /// For the transients that are read after the last node.
    void keep_transients_to_end() {
        const auto keep = [&](const Resource& resource) {
            if (const auto number = introduce(resource, nullptr)) {
                graph_.transients[*number].role = LogicalTransient::Role::withdrawn;
            }
        };
        const auto keep_withdrawn = [&](const WithdrawalState& withdrawal) {
            keep(withdrawal.located);
            if (withdrawal.length) {
                keep(withdrawal.length->buffer);
            }
        };
        scheme_.for_each_withdrawal([&](const auto& withdrawal) {
            explained([&] { keep_withdrawn(*withdrawal); }, [] { return "a withdrawal"; });
        });
        for (const auto& [known, sides] : layout_.pairs) {
            if (const auto pair = known.lock();
                pair->has_transient() && transient_of(pair->at(0)) == nullptr && sides.side_at(UINT32_MAX) == 1) {
                keep(pair->at(1));
                layout_.carried_pairs.push_back(pair.get());
            }
        }
    }

    void take_emitted(const std::string& name, CallSite site, NodeNames::Kind kind) {
        for (auto& [node, is_gate] : emitter_.emitted()) {
            append(std::move(node), is_gate ? "gate of " + name : name, site, kind);
            kind = kind == NodeNames::Kind::users && !is_gate ? NodeNames::Kind::continued : kind;
        }
        position_.count_word = emitter_.next_count_word();
        ++position_.number;
    }

    void check_node_count() const {
        if (node_count() >= Scheme::max_nodes) {
            fail(ErrorCode::limit_exceeded, "with its groups unrolled the scheme has more than {} nodes",
                 Scheme::max_nodes);
        }
    }

    void append(LogicalNode node, std::string name, CallSite site, NodeNames::Kind kind) {
        check_node_count();
        graph_.nodes.push_back(std::move(node));
        names_.add(std::move(name), site, kind);
    }

    void add_group(const RepeatState& group) {
        if (!group.source || group.count == 0 || mistake_) {
            for (std::uint32_t round = 0; round < group.count; ++round) {
                add_round(group, round, layout_.condition_at(position_));
            }
            return;
        }
        // A latch has a word for each round, so this is checked before the rounds are added.
        conditional_rounds_ += group.count;
        if (conditional_rounds_ > most_passes) {
            refuse_rounds();
        }
        const std::uint32_t latch = std::exchange(position_.count_word, position_.count_word + 1 + group.count);
        const Position start = position_;
        latches_end_ = position_.count_word;
        std::map<const UnrolledLayout::Pair*, std::size_t> earlier_swaps;
        std::vector<std::uint32_t> deciders;
        for (std::uint32_t round = 0; round < group.count; ++round) {
            if ((round == 0 || group.reads_each_round) && !mistake_) {
                add_latch(*group.source, group, latch, round);
            }
            deciders.push_back(round == 0 || group.reads_each_round ? node_count() - 1 : deciders.back());
            if (round + 1 == group.count) {
                for (const auto& [pair, sides] : layout_.pairs) {
                    earlier_swaps[&sides] = sides.swaps.size();
                }
            }
            add_round(group, round, latch + 1 + round);
        }
        // A driver may skip the latch of an inner group and not that group's rounds, so the outermost latch, which it
        // never skips, zeros the inner ones.
        if (latches_end_ != start.count_word && layout_.condition_at(start) == no_condition && !mistake_) {
            emitter_.move_to(start);
            emitter_.emit_latch(group, latch, latches_end_);
            graph_.nodes[deciders.front()] = std::move(emitter_.emitted().front().node);
        }
        // A round that does not run is followed by none that does.
        graph_.conditions.resize(std::max<std::size_t>(graph_.conditions.size(), latch + 1 + group.count));
        for (std::uint32_t round = 0; round < group.count; ++round) {
            graph_.conditions[latch + 1 + round] = {deciders[round], node_count()};
        }
        for (const auto& [pair, sides] : layout_.pairs) {
            if ((sides.swaps.size() - earlier_swaps[&sides]) % 2 != 0 && !mistake_) {
                settle_pair(*pair.lock(), sides.side_at(position_.number), latch, group.site);
            }
        }
        graph_.conditions[latch] = {deciders.back(), node_count()};
    }

    [[noreturn]] static void refuse_rounds() {
        fail(ErrorCode::limit_exceeded, "the scheme's groups have more than {} rounds in all", most_passes);
    }

    void add_round(const RepeatState& group, std::uint32_t round, std::uint32_t condition) {
        if (layout_.rounds.size() == most_passes) {
            refuse_rounds();
        }
        if (++open_groups_ > most_open_groups) {
            fail(ErrorCode::limit_exceeded, "the scheme's groups nest more than {} deep", most_open_groups);
        }
        const std::uint32_t outer = std::exchange(position_.round, static_cast<std::uint32_t>(layout_.rounds.size()));
        layout_.rounds.push_back({&group, round, outer, condition});
        add_steps(group.steps);
        position_.round = outer;
        --open_groups_;
    }

    void add_latch(const GpuCount& source, const RepeatState& group, std::uint32_t latch, std::uint32_t round) {
        if (!layout_.counts) {
            layout_.counts = add_transient({{.name = "a scheme's counts"}}, LogicalTransient::Role::counts);
        }
        const auto add = [&] {
            emitter_.move_to(position_);
            introduce(source.buffer, nullptr);
            round == 0 ? emitter_.emit_latch(group, latch, latches_end_) : emitter_.emit_flag_test(group, latch, round);
            take_emitted(layout_.name_at(group.reads_each_round ? fmt::format("flag[{}]", round) : "count", position_),
                         group.site, NodeNames::Kind::ingots);
        };
        explained(add, [&] { return group.reads_each_round ? "the flag of a loop" : "the count of a repeated group"; });
    }

    /// Later nodes are laid out as if every round had run. If a pair changes sides each round, and the GPU's count was
    /// of the other parity, each side has the other's data, and they exchange it.
    void settle_pair(const PairState& pair, std::size_t side, std::uint32_t latch, CallSite site) {
        if (std::holds_alternative<Texture>(pair.objects[0])) {
            fail(ErrorCode::unsupported,
                 "a group whose count the GPU reads cannot leave a pair of textures swapped; swap it twice a round");
        }
        emitter_.move_to(position_);
        const Resource from = pair.at(1 - side);
        const Resource to = pair.at(side);
        introduce(from, nullptr);
        introduce(to, nullptr);
        const std::uint64_t size = emitter_.size_of(from);
        if (const std::uint64_t other = emitter_.size_of(to); size != other) {
            fail(ErrorCode::unsupported,
                 "a group whose count the GPU reads cannot leave buffers of {} and {} bytes swapped; give the pair one "
                 "size, or swap it twice a round",
                 size, other);
        }
        if (size % 4 != 0) {
            fail(ErrorCode::unsupported,
                 "a group whose count the GPU reads cannot leave buffers of {} bytes swapped; give the pair a whole "
                 "number of words, or swap it twice a round",
                 size);
        }
        emitter_.emit_exchange(from, to, latch);
        take_emitted(layout_.name_at("settle pair", position_), site, NodeNames::Kind::ingots);
    }

    SchemeState& scheme_;
    LogicalGraph graph_;
    NodeNames names_;
    /// From a node's mistake on, only the names are gathered, to say which of the nodes of its name that node is.
    std::optional<Mistake> mistake_;
    std::optional<std::uint32_t> mistaken_node_;
    UnrolledLayout layout_;
    std::vector<Origin> origins_;
    Emitter emitter_{scheme_, layout_};
    Position position_;
    /// The steps that remain of each open round and included scheme, the innermost last.
    std::vector<std::span<const Step>> pending_;
    /// The word of the counts that follows the latest latch.
    std::uint32_t latches_end_ = 0;
    std::size_t includes_ = 0;
    std::size_t conditional_rounds_ = 0;
    std::size_t open_groups_ = 0;
};

}  // namespace

UnrolledScheme unroll(SchemeState& scheme) { return Unroller(scheme).run(); }

void report(SchemeState& scheme, const Mistake& mistake) {
    if (mistake.node == nullptr) {
        throw Failure(mistake.error);
    }
    Unroller(scheme).report(mistake);
}

bool needs_zero_fill(Emitter& emitter, const NodeState* user, const TransientState& transient) {
    return transient.desc.zeroed && (user == nullptr || !emitter.overwrites(*user, transient));
}

}  // namespace ingot::detail
