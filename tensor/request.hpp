#pragma once

/// An operation as its caller put it, with a label on each axis. `perform` checks it, and turns it into a `Problem`.

#include "support/failure.hpp"
#include "tensor/problem.hpp"
#include "tensor/storage.hpp"

#include <string>
#include <vector>

namespace ingot::tensor {

/// The user's labels are 32 bits wide. Those of `axis_labels` lie above them, and those of `dot_labels` above those.
using Label = std::int64_t;
using Labels = std::vector<Label>;

/// For the last `rank` axes of a result that has `of` axes.
Labels axis_labels(std::size_t rank, std::size_t of);
inline Labels axis_labels(std::size_t rank) { return axis_labels(rank, rank); }
/// The same, for the axes that an ellipsis stands for.
Labels dot_labels(std::size_t rank, std::size_t of);
/// "mode 'i'", "mode 7" or "axis 2".
std::string describe(Label label);

struct Term {
    Tensor tensor;
    Labels labels;
    /// As in "operand A".
    std::string title;
    /// By default, the inputs are A, B and C, in order.
    std::optional<Role> role{};

    std::string describe() const;
};

/// An input that is a number.
struct NumberTerm {
    Role role = a;
    DType type = DType::f32;
    std::uint64_t bits = 0;
};

struct Request {
    /// The call, for errors and the allocation record.
    std::string_view name;
    Op op = Op::copy;
    std::vector<Term> inputs{};
    /// A label that no input has gets an extent of 1, or in an elementwise operation that of the given output.
    Labels result{};
    DType type = DType::f32;
    /// Whether an extent of 1 goes with any other. `contract` does not allow that.
    bool broadcasts = true;
    std::vector<NumberTerm> numbers{};
    /// These are as in a `Problem` and its `Scalars`.
    std::optional<Label> along{};
    Op norm = Op::copy;
    Op activation = Op::copy;
    double epsilon = 0;
    /// Whether only later steps read a new result, which in a scheme is then a transient.
    bool is_temporary = false;
    /// The guard of the larger operation that this is a part of, which its nodes then hold.
    std::shared_ptr<const detail::Follower> outer_guard{};

    Role role_of(std::size_t input) const { return inputs[input].role.value_or(static_cast<Role>(a + input)); }
    /// False for indices and for a condition.
    bool holds_data(std::size_t input) const;
};

struct Extent {
    Label label = 0;
    std::uint64_t count = 1;
    /// In a scheme, the length that the extent follows, if any, and the most that it can then be.
    std::shared_ptr<detail::OffsetState> length{};
    std::uint64_t most = 1;
};

struct Extents : std::vector<Extent> {
    /// Gives `size()` for a label that is not there.
    std::size_t index_of(Label label) const;
    const Extent& of(Label label) const { return at(index_of(label)); }
};

/// The type that the inputs which hold data mix to. Throws if they do not mix, or if the operation does not take them.
DType common_type(const Request& request);
/// What the options make of a result whose type would be `natural`.
DType result_type(DType natural, const ops::Options& options);
/// Checks all but the inputs' types and that the work fits the device, and returns each label's extent.
Extents check(const Request& request, const ops::Options& options);
/// Throws unless the output's elements are apart from each other and from the inputs'.
void check_overlap(const Request& request, const Term& output);
/// Holds the tensors, and keeps later moves of their slices from making the output overlap an input.
std::shared_ptr<const detail::Follower> guard_overlap(const Request& request, const Tensor& result);
Tensor perform(const Request& request, const ops::Options& options);
/// Submits an elementwise operation at once if its tensors are plainly fit: all of one type, shape and device, packed,
/// and either the same view or in storage of their own. Otherwise it returns false, and `perform` must decide.
bool perform_plain(std::string_view name, Op op, std::span<const ops::Input> inputs, const ops::Options& options);
/// The same for a product of packed matrices of one type, whose batches have one shape.
bool perform_plain_matmul(const Tensor& left, const Tensor& right, const ops::Options& options);
/// A new tensor for the result, which in a scheme starts as zeros.
Tensor allocate_result(const Request& request, const Extents& extents, const ops::Options& options);

/// Throws unless the elements of an output are plainly all in different places.
void check_apart(const Term& output);
/// Throws if an input shares an element with the output, unless `may_be_same` and they are the same view.
void check_disjoint(const Term& output, const Term& input, bool may_be_same);

/// The options of a step before the last of an operation that has several.
ops::Options inner_options(const ops::Options& options, bool is_product = false);
/// Runs such an operation. A scheme gets all of its nodes or none.
Tensor all_or_nothing(const ops::Options& options, const std::function<Tensor()>& steps);

/// Runs a public call.
template <class Body>
Result<Tensor> attempt(std::string_view call, const ops::Options& options, const Body& body) {
    return guarded([&] {
        return explained(body, [&] {
            return options.name.empty() ? std::string(call) : fmt::format("{} \"{}\"", call, options.name);
        });
    });
}

}  // namespace ingot::tensor
