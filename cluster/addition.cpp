#include "cluster/addition.hpp"

#include "support/failure.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>

namespace ingot::cluster {
namespace {

/// A rank's text for another has a line with a claim, which both must have alike, a line with its own description, and
/// then its details. The claim of a rank that has made a mistake is empty, and all the rest is the description.
struct Text {
    explicit Text(const std::string& whole) {
        std::istringstream lines(whole);
        std::getline(lines, claim);
        std::getline(lines, description, claim.empty() ? '\0' : '\n');
        for (std::string name; std::getline(lines, name, '=');) {
            std::getline(lines, details[name]);
        }
    }

    std::string claim;
    std::string description;
    std::map<std::string, std::string> details;
};

/// Compares each detail with the first that any rank gave of that name, so that all ranks come to one verdict.
void compare(std::uint32_t rank, const std::map<std::uint32_t, std::string>& texts,
             const std::map<std::uint32_t, std::string>& answers) {
    std::map<std::string, std::pair<std::uint32_t, std::string>> first;
    const auto compare_details = [&](std::uint32_t whose, const Text& text) {
        for (const auto& [name, value] : text.details) {
            if (const auto& [other, known] = first.try_emplace(name, whose, value).first->second; known != value) {
                fail(ErrorCode::type_mismatch, "the ranks disagree on the {}: rank {} has {}, but rank {} has {}", name,
                     other, known, whose, value);
            }
        }
    };
    for (const auto& [peer, answer] : answers) {
        const Text own(texts.at(peer));
        const Text theirs(answer);
        if (theirs.claim.empty()) {
            fail(ErrorCode::invalid_argument, "rank {} has refused its {}", peer, theirs.description);
        }
        compare_details(rank, own);
        compare_details(peer, theirs);
        if (theirs.claim != own.claim) {
            fail(ErrorCode::type_mismatch, "the ranks disagree: rank {} adds {}, but rank {} adds {}", rank,
                 own.description, peer, theirs.description);
        }
    }
}

}  // namespace

void Addition::add_details(const Array& array, std::string_view what, std::optional<std::uint32_t> peer,
                           std::size_t skipped_axes) {
    constexpr std::size_t longest_name = 200;
    if (std::string name = array.element.substr(0, longest_name); !name.empty()) {
        std::ranges::replace(name, '\n', ' ');
        const bool is_cut = array.element.size() > longest_name;
        details_[peer] += fmt::format("elements of the {}={}{}\n", what, name,
                                      is_cut ? fmt::format("... ({:x})", std::hash<std::string>()(array.element)) : "");
    }
    // Axes of one element, and a flat array, leave the order of the elements in no doubt.
    if (const auto* tensor = std::get_if<Tensor>(&array.memory); tensor != nullptr && tensor->rank() > skipped_axes) {
        Shape shape(tensor->shape().begin() + static_cast<std::ptrdiff_t>(skipped_axes), tensor->shape().end());
        std::erase(shape, 1);
        details_[peer] += shape.size() > 1 ? fmt::format("shape of the {}={}\n", what, format_shape(shape)) : "";
    }
}

std::string Addition::text_for(std::uint32_t peer) const {
    const auto claim = claims.find(peer);
    std::string text = fmt::format("{}\n{}\n", claim != claims.end() ? claim->second : description, description);
    for (const auto& [whom, lines] : details_) {
        text += whom.value_or(peer) == peer ? lines : "";
    }
    return text;
}

// If each rank of a ring is in step with the next, all are.
std::vector<std::uint32_t> Addition::partners(const Peers& peers) const {
    if (collective.kind != Collective::Kind::messages) {
        return {(peers.rank() + 1) % peers.size(), (peers.rank() + peers.size() - 1) % peers.size()};
    }
    std::vector<std::uint32_t> ranks;
    std::ranges::transform(collective.sends, std::back_inserter(ranks), &Message::peer);
    std::ranges::transform(collective.receives, std::back_inserter(ranks), &Message::peer);
    return ranks;
}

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
            if (peer < peers.size()) {
                texts[peer] =
                    planned ? planned->text_for(peer) : fmt::format("\n{}: {}", name, planned.error().message);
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
            const Turns::Numbers numbers = group->turns().number(addition.partners(group->peers()));
            const auto step = [group, numbers, collective = std::move(addition.collective)](const HostStep& own) {
                return guarded([&] {
                    group->turns().take(numbers);
                    return group->mover().run(collective, own);
                });
            };
            addition.operands.add_step(name, step);
        }
    });
}

}  // namespace ingot::cluster
