#pragma once

#include "cluster/group.hpp"
#include "cluster/operands.hpp"

namespace ingot::cluster {

/// One collective while it is checked, agreed on with the other ranks, and added.
class Addition {
public:
    /// Calls `plan`, which fills in the collective and says what it is. `ranks` are those that it involves, or empty
    /// for all of them. They hear of a mistake in `plan` too, and nothing is added unless they all agree.
    static Result<void> run(const std::shared_ptr<detail::Group>& group, const Executor& on, const char* name,
                            const std::vector<std::uint32_t>& ranks, const std::function<void(Addition&)>& plan);

    Addition(const Device& device, const Executor& on) : operands(device, on) {}

    void send(const Operand& operand, std::uint32_t to);
    void receive(const Operand& operand, std::uint32_t from);

    Operands operands;
    Collective collective;
    /// What the collective is, in words that all ranks must have alike, unless there is a claim for the rank.
    std::string description;
    std::map<std::uint32_t, std::string> claims;
};

}  // namespace ingot::cluster
