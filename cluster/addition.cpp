#include "cluster/addition.hpp"

#include "support/failure.hpp"

#include <numeric>

namespace ingot::cluster {
namespace {

/// A rank's text for another is a claim, which both must have alike, then a line break and its own description. The
/// claim of a rank that has made a mistake is empty.
void compare(std::uint32_t rank, const std::map<std::uint32_t, std::string>& own,
             const std::map<std::uint32_t, std::string>& theirs) {
    const auto split = [](std::string_view text) {
        const std::size_t end = text.find('\n');
        return std::pair(text.substr(0, end), text.substr(end + 1));
    };
    for (const auto& [peer, text] : theirs) {
        const auto [own_claim, own_description] = split(own.at(peer));
        const auto [claim, description] = split(text);
        if (claim.empty()) {
            fail(ErrorCode::invalid_argument, "rank {} has refused its {}", peer, description);
        }
        if (claim != own_claim) {
            fail(ErrorCode::type_mismatch, "the ranks disagree: rank {} adds {}, but rank {} adds {}", rank,
                 own_description, peer, description);
        }
    }
}

}  // namespace

void Addition::send(const Operand& operand, std::uint32_t to) {
    if (operand.size != 0) {
        collective.sends.push_back({to, operands.declare(operand, Access::read)});
    }
}

void Addition::receive(const Operand& operand, std::uint32_t from) {
    if (operand.size != 0) {
        collective.receives.push_back({from, operands.declare(operand, Access::write)});
    }
}

Result<void> Addition::run(const std::shared_ptr<detail::Group>& group, const Executor& on, const char* name,
                           const std::vector<std::uint32_t>& ranks, const std::function<void(Addition&)>& plan) {
    const auto agree = [&] {
        Peers& peers = group->peers();
        Result<Addition> planned = guarded([&] {
            Addition addition(group->device(), on);
            plan(addition);
            return addition;
        });
        std::vector<std::uint32_t> all(ranks.empty() ? peers.size() : 0);
        std::iota(all.begin(), all.end(), 0);
        std::map<std::uint32_t, std::string> texts;
        for (const std::uint32_t peer : ranks.empty() ? all : ranks) {
            if (peer < peers.size() && !planned) {
                texts[peer] = fmt::format("\n{}: {}", name, planned.error().message);
            } else if (peer < peers.size()) {
                const auto claim = planned->claims.find(peer);
                texts[peer] =
                    fmt::format("{}\n{}", claim != planned->claims.end() ? claim->second : planned->description,
                                planned->description);
            }
        }
        const std::map<std::uint32_t, std::string> answers = peers.exchange(texts);
        const Result<void> agreed = planned ? guarded([&] { compare(peers.rank(), texts, answers); }) : planned.error();
        // Of two partners, one may have agreed and gone on, and its message must not meet a later call.
        if (!agreed && !ranks.empty() && texts.size() - texts.count(peers.rank()) > 1) {
            peers.give_up();
        }
        unwrap(agreed);
        return unwrap(std::move(planned));
    };
    return guarded([&] {
        Addition addition = explained(agree, [&] { return name; });
        addition.collective.accesses = addition.operands.accesses();
        if (!addition.collective.accesses.empty()) {
            addition.operands.add_step(name,
                                       [group, collective = std::move(addition.collective)](const HostStep& step) {
                                           return guarded([&] { return group->mover().run(collective, step); });
                                       });
        }
    });
}

}  // namespace ingot::cluster
