#pragma once

#include "algorithms/operand.hpp"

#include <deque>

namespace ingot::algorithms {

/// A count whose counter and length have been checked.
struct CheckedCount {
    /// Where the GPU reads the count, which it then limits to `max`.
    Array::Memory counter;
    std::uint32_t offset = 0;
    std::uint32_t max = 0;
    /// Whether the count is the length of the input, which the other operands must then have too.
    bool is_length = false;
};

/// One dispatch of an operation. It takes any parameter that its files declare, without the prefix "ingot_", and drops
/// those that the compiled kernel does not use.
class Step {
public:
    Step(const ComputePipeline& pipeline, std::uint32_t groups);

    Step& bind(std::string_view name, const Array::Memory& memory);
    Step& set(std::string_view name, const Value& value);
    /// Sets the three parameters by which a kernel reads the count of that name.
    Step& count(std::string_view name, const CheckedCount& count);
    /// Gives a global of the user's source its argument.
    void pass(const std::string& name, const std::variant<Value, SchemeParameter, Array::Memory>& argument);

    /// Refuses a value that does not fit its parameter, and a parameter that has been given nothing.
    void check() const;
    void add_to(CommandList& list, std::string_view label) const;
    void add_to(Scheme& scheme, std::string_view label, const std::source_location& where,
                const std::deque<Operand>& operands) const;

private:
    ComputePipeline pipeline_;
    std::uint32_t groups_;
    std::vector<std::pair<std::string, std::variant<Value, SchemeParameter, Array::Memory>>> arguments_;
};

}  // namespace ingot::algorithms
