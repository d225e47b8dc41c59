#pragma once

#include "algorithms/operand.hpp"
#include "algorithms/step.hpp"
#include "algorithms/tiling.hpp"
#include "algorithms/users_code.hpp"

#include <deque>
#include <functional>

namespace ingot::algorithms {

/// One call of an operation. The operation gives it the operands, which it checks, and then the steps. Nothing is
/// submitted or added to the scheme until all of them have been accepted.
class Call {
public:
    /// Gives a new call to `plan`, and then runs the steps. Any error starts with the call's name.
    static Result<void> run(std::string_view operation, const Executor& on, const Options& options,
                            const std::function<void(Call&)>& plan);

    const Options& options() const { return options_; }
    const DeviceShape& shape() const { return shape_; }
    const UsersCode& users_code() const { return users_code_; }

    // Operands. `role` is the name of the parameter.

    /// An input that must say its type.
    const Operand& input(std::string_view role, const Array& array);
    /// An input whose elements are only moved, so that its stride is enough.
    const Operand& opaque_input(std::string_view role, const Array& array);
    const Operand& input(std::string_view role, const Array& array, const Element& type);
    const Operand& output(std::string_view role, const Array& array, const Element& type);

    /// Checks a count of the elements of `counted`, less the `spare` elements that it has beyond the count.
    CheckedCount count(std::string_view role, const Count& count, const Operand& counted, std::uint32_t spare = 0);
    /// A counter that the operation writes.
    CheckedCount output_count(const Counter& counter, std::uint32_t max);
    /// Refuses an operand that has not an element for each one that is counted, and `spare` more.
    static void check_length(const Operand& operand, const CheckedCount& count, std::string_view counted,
                             std::uint32_t spare = 0);

    // Steps

    /// Memory with undefined contents, which lasts until the steps are done.
    Array::Memory scratch(std::uint64_t size);
    /// Adds a dispatch with a group for each tile of the count, up to `most_groups`.
    Step& add(KernelSource kernel, const Tiling& tiling, const CheckedCount& count, std::uint32_t most_groups);
    Step& add_groups(KernelSource kernel, const Tiling& tiling, const CheckedCount& count, std::uint32_t groups);
    /// Adds a kernel whose threads take one element at a time.
    Step& add_elementwise(const KernelSource& kernel, const CheckedCount& count);
    /// Adds a step that clears `words_each` words for every `elements_each` elements of the count, and `extra_words`
    /// more.
    void add_clear(const Array::Memory& memory, const CheckedCount& count, std::uint32_t elements_each,
                   std::uint32_t words_each, std::uint32_t extra_words);

private:
    Call(const Executor& on, const Options& options);

    Operand& add_operand(std::string_view role, const Array& array, bool is_output);
    const Operand& add_typed(std::string_view role, const Array& array, const Element& type, bool is_output);
    CheckedCount add_counter(std::string_view role, const Counter& counter, std::uint32_t max, bool is_output);
    void take_arguments();
    void check_overlaps() const;
    void finish(std::string_view name);

    const Executor& on_;
    const Options& options_;
    const Device& device_;
    const Context& context_;
    Engine& engine_;
    DeviceShape shape_;
    UsersCode users_code_;
    std::deque<Operand> operands_;
    std::vector<std::pair<std::string, std::variant<Value, SchemeParameter, Array::Memory>>> arguments_;
    std::deque<std::pair<std::string, Step>> steps_;
    std::size_t scratch_count_ = 0;
};

inline const Element& index_type() {
    static const Element type = Element::of(ScalarType::u32);
    return type;
}

}  // namespace ingot::algorithms
