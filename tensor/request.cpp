#include "tensor/request.hpp"

#include "support/failure.hpp"
#include "tensor/element.hpp"
#include "tensor/storage.hpp"

#include <algorithm>
#include <numeric>

namespace ingot::tensor {
namespace {

using detail::TensorView;

constexpr Label first_axis = Label{1} << 32;
constexpr Label first_dot = Label{1} << 33;

Labels count_from(Label first, std::size_t rank, std::size_t of) {
    Labels labels(rank);
    std::iota(labels.begin(), labels.end(), first + static_cast<Label>(of - rank));
    return labels;
}

void check_place(const Term& term, const Term& first, const ops::Options& options) {
    if (!options.scheme && TensorView::of(term.tensor).storage->transient() != nullptr) {
        fail(ErrorCode::type_mismatch,
             "{} is in a transient, which exists only within a submission; add the operation to a scheme",
             term.describe());
    }
    if (const auto& start = TensorView::of(term.tensor).gpu_start) {
        check_place({start->index, {}, "the start of " + term.title}, first, options);
    }
    if (term.tensor.place().opaque() != nullptr) {
        fail(ErrorCode::wrong_device, "{} is on {}, where no operation runs; move it with to()", term.describe(),
             term.tensor.place().name());
    }
    if (const Place& place = term.tensor.place(); place != first.tensor.place()) {
        const std::string other = first.tensor.place().name();
        fail(ErrorCode::wrong_device, "{} is on {}, but {} is on {}{}; move it with to()", term.describe(),
             place.name(), first.describe(), other == place.name() ? "another device of " : "", other);
    }
}

void check_options(const Request& request, const ops::Options& options, const Term& first) {
    const Place& place = first.tensor.place();
    if (options.scheme && place != Place(options.scheme->device())) {
        fail(ErrorCode::wrong_device, "{} is on {}, and not on the scheme's device", first.describe(), place.name());
    }
    if (options.context && (options.scheme || place.is_host())) {
        fail(ErrorCode::invalid_argument, "a context is only for work that is submitted to a device now");
    }
    const bool scales = options.alpha != 1 || options.beta != 0;
    if (request.op == Op::linear && scales) {
        fail(ErrorCode::invalid_argument, "it takes neither alpha nor beta; give it a residual");
    }
    if (request.op != Op::contract && request.op != Op::linear &&
        (scales || options.tf32 || options.method != ops::Method::automatic)) {
        fail(ErrorCode::invalid_argument, "only a product takes alpha, beta, tf32 or a method");
    }
    if (options.beta != 0 && !options.out) {
        fail(ErrorCode::invalid_argument, "beta is {}, but no output was given for it to scale", options.beta);
    }
    if (options.method == ops::Method::library && place.is_host()) {
        fail(ErrorCode::unavailable, "the host has no matmul library");
    }
}

void check_rank(const Term& term) {
    if (term.labels.size() != term.tensor.rank()) {
        fail(ErrorCode::invalid_argument, "{} has shape {}, but needs {} axes", term.describe(),
             format_shape(term.tensor.shape()), term.labels.size());
    }
}

/// The first input where `label` has this extent. There must be one.
const Term& source_of(const Request& request, Label label, std::uint64_t extent) {
    return *std::ranges::find_if(request.inputs, [&](const Term& term) {
        const auto at = std::ranges::find(term.labels, label);
        return at != term.labels.end() &&
               term.tensor.shape()[static_cast<std::size_t>(at - term.labels.begin())] == extent;
    });
}

/// Outside a scheme, a length that can move is just its present value.
Extent extent_of(const Term& term, std::size_t axis, const ops::Options& options) {
    const TensorView& view = TensorView::of(term.tensor);
    const detail::Length* length = options.scheme ? view.length_of(axis) : nullptr;
    return length != nullptr ? Extent{term.labels[axis], view.shape[axis], length->count, length->most}
                             : Extent{term.labels[axis], view.shape[axis], nullptr, view.shape[axis]};
}

/// For two extents of one label whose counts agree now.
void join_lengths(Extent& known, const Extent& own, const Term& term) {
    if (known.length != own.length) {
        fail(ErrorCode::invalid_argument, "{} of {} {}, unlike that of another operand; slice both by one SliceLength",
             describe(own.label), term.describe(), own.length ? "follows a length that moves" : "has a fixed length");
    }
    known.most = std::min(known.most, own.most);
}

Extents input_extents(const Request& request, const ops::Options& options) {
    Extents extents;
    extents.reserve(request.result.size() + 1);
    for (const Term& term : request.inputs) {
        check_rank(term);
        for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
            const Extent own = extent_of(term, axis, options);
            const auto first_axis_of =
                static_cast<std::size_t>(std::ranges::find(term.labels, own.label) - term.labels.begin());
            if (term.tensor.shape()[first_axis_of] != own.count) {
                fail(ErrorCode::invalid_argument, "{} repeats {} with extents {} and {}", term.describe(),
                     describe(own.label), term.tensor.shape()[first_axis_of], own.count);
            }
            const std::size_t at = extents.index_of(own.label);
            if (at == extents.size()) {
                extents.push_back(own);
            } else if (Extent& known = extents[at]; request.broadcasts && (known.most == 1 || own.most == 1)) {
                known = known.most == 1 ? own : known;
            } else if (known.count != own.count && known.length == own.length) {
                fail(ErrorCode::invalid_argument, "{} has extent {} in {}, but {} in {}", describe(own.label),
                     own.count, term.describe(), known.count, source_of(request, own.label, known.count).describe());
            } else {
                join_lengths(known, own, term);
            }
        }
    }
    return extents;
}

void check_output(const Request& request, const Term& output, Extents& extents, const ops::Options& options) {
    check_rank(output);
    if (output.tensor.dtype() != request.type) {
        fail(ErrorCode::type_mismatch, "{} holds {}, but the result is {}", output.describe(),
             to_string(output.tensor.dtype()), to_string(request.type));
    }
    for (std::size_t axis = 0; axis < output.labels.size(); ++axis) {
        const Extent own = extent_of(output, axis, options);
        Extent& known = extents[extents.index_of(own.label)];
        if (known.most == 1 && (is_elementwise(request.op) || request.op == Op::scatter)) {
            known = own;
        } else if (known.count != own.count) {
            fail(ErrorCode::invalid_argument, "{} has extent {} in {}, but {} in the result", describe(own.label),
                 own.count, output.describe(), known.count);
        }
        join_lengths(known, own, output);
    }
    TensorView::of(output.tensor).storage->check_writable();
    check_overlap(request, output);
}

}  // namespace

Labels axis_labels(std::size_t rank, std::size_t of) { return count_from(first_axis, rank, of); }
Labels dot_labels(std::size_t rank, std::size_t of) { return count_from(first_dot, rank, of); }

std::string describe(Label label) {
    if (label >= first_dot) {
        return fmt::format("axis {} of the ellipsis", label - first_dot);
    }
    if (label >= first_axis) {
        return fmt::format("axis {}", label - first_axis);
    }
    const bool is_letter = (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
    return is_letter ? fmt::format("mode '{}'", static_cast<char>(label)) : fmt::format("mode {}", label);
}

std::string Term::describe() const {
    const std::string& name = TensorView::of(tensor).storage->name;
    return name.empty() ? title : fmt::format("{} (\"{}\")", title, name);
}

bool Request::holds_data(std::size_t input) const {
    return role_of(input) != (op == Op::where ? c : b) || (op != Op::where && !is_indexed(op));
}

std::size_t Extents::index_of(Label label) const {
    return static_cast<std::size_t>(std::ranges::find(*this, label, &Extent::label) - begin());
}

DType common_type(const Request& request) {
    const Domain domain = operator_of(request.op).domain;
    const Term* first = nullptr;
    bool is_mixed = false;
    for (std::size_t i = 0; i < request.inputs.size(); ++i) {
        const Term& input = request.inputs[i];
        const DType type = input.tensor.dtype();
        if (!request.holds_data(i)) {
            continue;
        }
        first = first != nullptr ? first : &input;
        is_mixed = is_mixed || type != first->tensor.dtype();
        if (is_mixed && !(is_mixable(type) && is_mixable(first->tensor.dtype()))) {
            fail(ErrorCode::type_mismatch, "{} holds {}, but {} holds {}; cast one", input.describe(), to_string(type),
                 first->describe(), to_string(first->tensor.dtype()));
        }
        if (domain == Domain::floats ? !is_float(type) : domain == Domain::numbers && type == DType::boolean) {
            fail(ErrorCode::type_mismatch, "{} holds {}, but it takes {}; cast it", input.describe(), to_string(type),
                 domain == Domain::floats ? "f32, f64, f16 or bf16" : "numbers");
        }
    }
    return is_mixed || first == nullptr ? DType::f32 : first->tensor.dtype();
}

DType result_type(DType natural, const ops::Options& options) {
    const bool widens = is_mixable(natural) && options.out && options.out->dtype() == DType::f32;
    const DType type = options.type.value_or(widens ? DType::f32 : natural);
    if (type != natural && !(is_mixable(type) && is_mixable(natural))) {
        fail(ErrorCode::type_mismatch, "the result is {}, and cannot be given the type {}; cast it", to_string(natural),
             to_string(type));
    }
    return type;
}

void check_overlap(const Request& request, const Term& output) {
    const auto check_start = [&](const Term& term) {
        if (const auto& start = TensorView::of(term.tensor).gpu_start) {
            check_disjoint(output, {start->index, {}, "the start of " + term.title}, false);
        }
    };
    check_apart(output);
    check_start(output);
    for (std::size_t i = 0; i < request.inputs.size(); ++i) {
        const Role role = request.role_of(i);
        const Labels& labels = request.inputs[i].labels;
        const bool is_in_order =
            std::ranges::mismatch(labels.rbegin(), labels.rend(), output.labels.rbegin(), output.labels.rend()).in1 ==
            labels.rend();
        check_disjoint(
            output, request.inputs[i],
            is_in_order && (is_elementwise(request.op) || role == residual || (normalizes(request.op) && role == a)));
        check_start(request.inputs[i]);
    }
}

Extents check(const Request& request, const ops::Options& options) {
    const auto output = options.out ? std::optional<Term>({*options.out, request.result, "the output"}) : std::nullopt;
    const Term& first = request.inputs.empty() ? output.value() : request.inputs[0];
    for (const Term& input : request.inputs) {
        check_place(input, first, options);
    }
    if (output) {
        check_place(*output, first, options);
    }
    check_options(request, options, first);

    Extents extents = input_extents(request, options);
    Shape shape;
    shape.reserve(request.result.size());
    for (const Label label : request.result) {
        if (std::ranges::count(request.result, label) != 1) {
            fail(ErrorCode::invalid_argument, "the result has {} twice", describe(label));
        }
        if (extents.index_of(label) == extents.size()) {
            if (request.op == Op::contract) {
                fail(ErrorCode::invalid_argument, "the result has {}, which no operand has", describe(label));
            }
            extents.push_back({label});
        }
        shape.push_back(extents.of(label).most);
    }
    check_shape(shape);
    if (output) {
        check_output(request, *output, extents, options);
    }
    return extents;
}

}  // namespace ingot::tensor
