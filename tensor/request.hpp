#pragma once

/// An operation as its caller put it, with a label on each axis. `perform` checks it, and turns it into a `Problem`.

#include "tensor/problem.hpp"

#include <map>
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
    std::string role;

    std::string describe() const;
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
    std::uint64_t fill_bits = 0;
};

using Extents = std::map<Label, std::uint64_t>;

/// Checks all but that the work fits the device, and returns each label's extent.
Extents check(const Request& request, const ops::Options& options);
Tensor perform(const Request& request, const ops::Options& options);
/// A new tensor for the result, which in a scheme starts as zeros.
Tensor allocate_result(const Request& request, const Extents& extents, const ops::Options& options);

/// Throws unless the elements of an output are plainly all in different places.
void check_apart(const Term& output);
/// Throws if an input shares an element with the output, unless `may_be_same` and they are the same view.
void check_disjoint(const Term& output, const Term& input, bool may_be_same);

}  // namespace ingot::tensor
