#pragma once

#include "algorithms/element.hpp"
#include "operands/operand_memory.hpp"

#include <ingot/algorithms.hpp>

namespace ingot::algorithms {

/// An array that a call has been given, as it is at the time of the call.
struct Operand {
    /// Refuses memory that the executor cannot use. `role` is the name of the parameter.
    Operand(const Executor& on, std::string_view role, const Array& array, bool is_output);

    /// The role, and the memory's own name if it has one.
    std::string description;
    /// In a scheme, a buffer or a transient is a view of a fixed size, so that `submit` refuses the operand once it has
    /// become too short.
    Array::Memory memory;
    /// The user's own view, if `memory` is a view of it: that is checked only against the whole buffer or transient.
    std::optional<Array::Memory> outer_view;
    OperandRange range;
    bool is_written;
    /// Zero if the memory has none.
    std::uint32_t stride = 0;
    /// What the array or its tensor says that it holds.
    std::optional<ElementType> declared_type;
    /// Whether it is a bf16 tensor that was given no other type. It then has no `declared_type`.
    bool holds_bf16 = false;
    /// Is set by `take_as`.
    Element element;

    /// Refuses memory that does not hold whole, aligned elements of the type.
    void take_as(const Element& type);
    std::uint64_t length() const { return range.size() / element.size; }
};

const Device& device_of(const Executor& on);

}  // namespace ingot::algorithms
