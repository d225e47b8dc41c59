#include "tensor/request.hpp"

#include "support/failure.hpp"
#include "tensor/element.hpp"
#include "tensor/engine.hpp"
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
    if (request.op != Op::contract &&
        (options.alpha != 1 || options.beta != 0 || options.tf32 || options.method != ops::Method::automatic)) {
        fail(ErrorCode::invalid_argument, "only a product takes alpha, beta, tf32 or a method");
    }
    if (options.beta != 0 && !options.out) {
        fail(ErrorCode::invalid_argument, "beta is {}, but no output was given for it to scale", options.beta);
    }
    if (options.method == ops::Method::library && place.is_host()) {
        fail(ErrorCode::unavailable, "the host has no matmul library");
    }
}

void check_type(const Request& request, const Term& input) {
    const DType type = input.tensor.dtype();
    if (const Term& first = request.inputs[0]; type != first.tensor.dtype()) {
        fail(ErrorCode::type_mismatch, "{} holds {}, but {} holds {}; cast one", input.describe(), to_string(type),
             first.describe(), to_string(first.tensor.dtype()));
    }
    if (request.op == Op::contract ? !is_float(type)
                                   : type == DType::boolean && request.op >= Op::add && request.op <= Op::divide) {
        fail(ErrorCode::type_mismatch, "{} holds {}, but it takes {}; cast it", input.describe(), to_string(type),
             request.op == Op::contract ? "f32, f64, f16 or bf16" : "numbers");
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

Extents input_extents(const Request& request) {
    Extents extents;
    for (const Term& term : request.inputs) {
        check_rank(term);
        for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
            const Label label = term.labels[axis];
            const std::uint64_t own = term.tensor.shape()[axis];
            const auto first_axis_of =
                static_cast<std::size_t>(std::ranges::find(term.labels, label) - term.labels.begin());
            if (term.tensor.shape()[first_axis_of] != own) {
                fail(ErrorCode::invalid_argument, "{} repeats {} with extents {} and {}", term.describe(),
                     describe(label), term.tensor.shape()[first_axis_of], own);
            }
            const auto [known, is_new] = extents.try_emplace(label, own);
            if (is_new || (request.broadcasts && known->second == 1)) {
                known->second = own;
            } else if (known->second != own && (own != 1 || !request.broadcasts)) {
                fail(ErrorCode::invalid_argument, "{} has extent {} in {}, but {} in {}", describe(label), own,
                     term.describe(), known->second, source_of(request, label, known->second).describe());
            }
        }
    }
    return extents;
}

void check_output(const Request& request, const Term& output, Extents& extents) {
    check_rank(output);
    if (output.tensor.dtype() != request.type) {
        fail(ErrorCode::type_mismatch, "{} holds {}, but the result is {}", output.describe(),
             to_string(output.tensor.dtype()), to_string(request.type));
    }
    for (std::size_t axis = 0; axis < output.labels.size(); ++axis) {
        std::uint64_t& extent = extents[output.labels[axis]];
        const std::uint64_t own = output.tensor.shape()[axis];
        if (own != extent && (extent != 1 || !is_elementwise(request.op))) {
            fail(ErrorCode::invalid_argument, "{} has extent {} in {}, but {} in the result",
                 describe(output.labels[axis]), own, output.describe(), extent);
        }
        extent = own;
    }
    TensorView::of(output.tensor).storage->check_writable();
    check_apart(output);
    for (const Term& input : request.inputs) {
        check_disjoint(output, input, is_elementwise(request.op));
    }
}

/// `tensors` is by role.
Problem problem_of(const Request& request, std::span<const Tensor> tensors, const Extents& extents,
                   const ops::Options& options) {
    Problem problem{.op = request.op,
                    .reads_out = options.beta != 0,
                    .tf32 = options.tf32,
                    .method = options.method,
                    .max_workspace = options.max_workspace};
    for (std::size_t role = 0; role < tensors.size(); ++role) {
        problem.operands[role] = {.type = tensors[role].dtype(), .slot = role};
    }
    problem.kept.reserve(request.result.size());
    for (const auto& [label, extent] : extents) {
        if (extent == 1) {
            continue;
        }
        Mode mode{static_cast<std::int64_t>(extent)};
        for (std::size_t role = 0; role < tensors.size(); ++role) {
            const Labels& labels = role == out ? request.result : request.inputs[role - 1].labels;
            const TensorView& view = TensorView::of(tensors[role]);
            for (std::size_t axis = 0; axis < labels.size(); ++axis) {
                mode.strides[role] += labels[axis] == label && view.shape[axis] > 1 ? view.strides[axis] : 0;
            }
        }
        const bool is_kept = std::ranges::find(request.result, label) != request.result.end();
        (is_kept ? problem.kept : problem.reduced).push_back(mode);
    }
    problem.kept = ordered_by(std::move(problem.kept), out);
    problem.reduced = count_of(problem.reduced) == 0 ? Modes{{.extent = 0}} : ordered_by(std::move(problem.reduced), a);
    return problem;
}

/// Keeps later moves of the slices from making the output overlap an input, for as long as the result is held.
std::shared_ptr<const detail::Follower> guard_overlap(const Request& request, const Tensor& result) {
    std::vector<Term> terms{{result, request.result, "the output"}};
    terms.insert(terms.end(), request.inputs.begin(), request.inputs.end());
    const auto check = [terms, name = request.name, may_be_same = is_elementwise(request.op)] {
        for (const Term& input : std::span(terms).subspan(1)) {
            explained([&] { check_disjoint(terms[out], input, may_be_same); }, [&] { return name; });
        }
    };
    auto guard = std::make_shared<const detail::Follower>(detail::Follower{check});
    for (const Term& term : terms) {
        TensorView::of(term.tensor).add_follower(guard);
    }
    return guard;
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
    return name.empty() ? role : fmt::format("{} (\"{}\")", role, name);
}

Extents check(const Request& request, const ops::Options& options) {
    const auto output = options.out ? std::optional<Term>({*options.out, request.result, "the output"}) : std::nullopt;
    const Term& first = request.inputs.empty() ? output.value() : request.inputs[0];
    for (const Term& input : request.inputs) {
        check_place(input, first, options);
        check_type(request, input);
    }
    if (output) {
        check_place(*output, first, options);
    }
    check_options(request, options, first);

    Extents extents = input_extents(request);
    Shape shape;
    shape.reserve(request.result.size());
    for (const Label label : request.result) {
        if (std::ranges::count(request.result, label) != 1) {
            fail(ErrorCode::invalid_argument, "the result has {} twice", describe(label));
        }
        if (request.op == Op::contract && !extents.contains(label)) {
            fail(ErrorCode::invalid_argument, "the result has {}, which no operand has", describe(label));
        }
        shape.push_back(extents.try_emplace(label, 1).first->second);
    }
    check_shape(shape);
    if (output) {
        check_output(request, *output, extents);
    }
    return extents;
}

Tensor allocate_result(const Request& request, const Extents& extents, const ops::Options& options) {
    Shape shape;
    for (const Label label : request.result) {
        shape.push_back(extents.at(label));
    }
    return TensorView::allocate(request.inputs[0].tensor.place(), request.type, shape, {.name = options.name},
                                options.scheme.has_value(), std::string(request.name));
}

Tensor perform(const Request& request, const ops::Options& options) {
    const Extents extents = check(request, options);
    double work = 1;
    for (const auto& [label, extent] : extents) {
        work *= static_cast<double>(std::max<std::uint64_t>(extent, 1));
        if (extent == 0 && (request.op == Op::min || request.op == Op::max) &&
            std::ranges::count(request.result, label) == 0) {
            fail(ErrorCode::invalid_argument, "{} of {} is empty", describe(label), request.inputs[0].describe());
        }
    }
    if (work > static_cast<double>(most_elements)) {
        fail(ErrorCode::limit_exceeded, "the extents multiply to more than 2^56");
    }
    Tensor result = options.out ? *options.out : allocate_result(request, extents, options);
    if (result.count() == 0) {
        return result;
    }
    std::vector<Tensor> tensors;
    tensors.reserve(1 + request.inputs.size());
    tensors.push_back(result);
    for (const Term& input : request.inputs) {
        tensors.push_back(input.tensor);
    }
    Problem problem = problem_of(request, tensors, extents, options);
    const Scalars scalars{options.alpha, options.beta, request.fill_bits};
    if (const Device* device = result.place().device()) {
        Call call{options.name.empty() ? request.name : options.name, std::move(problem), scalars, std::move(tensors),
                  options.scheme ? guard_overlap(request, result) : nullptr};
        device->attachment<Engine>().run(*device, std::move(call), options);
        return result;
    }
    std::array<std::byte*, 3> pointers{};
    std::ranges::transform(tensors, pointers.begin(), [](const Tensor& tensor) {
        return TensorView::of(tensor).storage->bytes(tensor.offset() * size_of(tensor.dtype()), 0).get();
    });
    run_on_host(problem, pointers, scalars);
    return result;
}

}  // namespace ingot::tensor
