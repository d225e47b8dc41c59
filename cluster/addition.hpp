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

    /// Notes the operand's element and shape, which a rank must have alike if it knows them too. `what` names the
    /// operand for all ranks, or for `peer` alone. The first `skipped_axes` may differ.
    void add_details(const Array& array, std::string_view what, std::optional<std::uint32_t> peer = {},
                     std::size_t skipped_axes = 0);
    void send(const Operand& operand, std::uint32_t to);
    void receive(const Operand& operand, std::uint32_t from);

    Operands operands;
    Collective collective;
    /// What the collective is, in words that all ranks must have alike, unless there is a claim for the rank.
    std::string description;
    std::map<std::uint32_t, std::string> claims;

private:
    /// What this rank tells the other.
    std::string text_for(std::uint32_t peer) const;
    /// The ranks with which it checks the order of the runs.
    std::vector<std::uint32_t> partners(const Peers& peers) const;

    /// Lines of the form "name=value", for one rank or for all.
    std::map<std::optional<std::uint32_t>, std::string> details_;
};

}  // namespace ingot::cluster
