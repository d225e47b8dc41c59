// Short ways to a problem, for the commonest calls that are submitted at once, whose time is the host's.
#include "tensor/element.hpp"
#include "tensor/engine.hpp"
#include "tensor/request.hpp"

#include <algorithm>

namespace ingot::tensor {
namespace {

using detail::TensorView;

bool has_plain_options(const ops::Options& options) {
    return options.out && !options.scheme && !options.type && options.alpha == 1 && options.beta == 0 &&
           !options.tf32 && options.method == ops::Method::automatic;
}

/// For contiguous tensors on one device.
bool lie_apart(const TensorView& first, const TensorView& second) {
    const auto bytes_of = [](const TensorView& view) {
        const std::uint64_t size = size_of(view.storage->type);
        const std::uint64_t start = view.storage->address() + (static_cast<std::uint64_t>(view.offset()) * size);
        return std::pair(start, start + (view.count() * size));
    };
    const auto [begin, end] = bytes_of(first);
    const auto [other_begin, other_end] = bytes_of(second);
    return end <= other_begin || other_end <= begin;
}

}  // namespace

bool perform_plain(std::string_view name, Op op, std::span<const ops::Input> inputs, const ops::Options& options) {
    if (!has_plain_options(options) || op >= Op::equal) {
        return false;
    }
    const TensorView& result = TensorView::of(*options.out);
    const detail::TensorStorage& storage = *result.storage;
    const Device* device = storage.place.device();
    const auto is_plain = [&](const ops::Input& input) {
        const auto* tensor = std::get_if<Tensor>(&input.value);
        const TensorView* view = tensor != nullptr ? &TensorView::of(*tensor) : nullptr;
        return view != nullptr && view->storage->own_address && view->storage->type == storage.type &&
               view->storage->place == storage.place && view->shape == result.shape && view->is_contiguous() &&
               (view->storage != result.storage || view->offset() == result.offset());
    };
    const bool takes_type =
        is_float(storage.type) || (storage.type != DType::boolean && operator_of(op).domain != Domain::floats);
    if (device == nullptr || !storage.own_address || !takes_type || result.count() < 2 || !result.is_contiguous() ||
        !std::ranges::all_of(inputs, is_plain)) {
        return false;
    }
    Call call;
    call.name = options.name.empty() ? name : options.name;
    call.problem.op = op;
    call.problem.kept.push_back({static_cast<std::int64_t>(result.count())});
    call.problem.max_workspace = options.max_workspace;
    for (std::size_t role = out; role <= inputs.size(); ++role) {
        call.tensors[role] = role == out ? &result : &TensorView::of(std::get<Tensor>(inputs[role - 1].value));
        call.problem.operands[role] = {Operand::Kind::elements, storage.type, role};
        call.problem.kept[0].strides[role] = 1;
    }
    device->attachment<Engine>().run(*device, call, options);
    return true;
}

bool perform_plain_matmul(const Tensor& left, const Tensor& right, const ops::Options& options) {
    if (!has_plain_options(options)) {
        return false;
    }
    const std::array views{&TensorView::of(*options.out), &TensorView::of(left), &TensorView::of(right)};
    const detail::TensorStorage& storage = *views[out]->storage;
    const Shape& shape = views[out]->shape;
    const auto is_plain = [&](const TensorView* view) {
        return view->storage->is_on_device() && view->storage->transient() == nullptr && !view->gpu_start &&
               view->storage->place == storage.place && view->storage->type == storage.type &&
               view->shape.size() == shape.size() && std::equal(shape.begin(), shape.end() - 2, view->shape.begin()) &&
               view->count() != 0 && view->is_contiguous();
    };
    if (shape.size() < 2 || !is_float(storage.type) || storage.is_read_only || !std::ranges::all_of(views, is_plain)) {
        return false;
    }
    const auto extent = [&](Role role, int from_end) {
        return static_cast<std::int64_t>(*(views[role]->shape.end() - from_end));
    };
    const std::int64_t m = extent(out, 2);
    const std::int64_t n = extent(out, 1);
    const std::int64_t k = extent(a, 1);
    const auto count = static_cast<std::int64_t>(views[out]->count());
    if (extent(a, 2) != m || extent(b, 1) != n || extent(b, 2) != k || count > most_elements / k ||
        !lie_apart(*views[out], *views[a]) || !lie_apart(*views[out], *views[b])) {
        return false;
    }
    Call call{.name = options.name.empty() ? std::string_view("matmul") : options.name,
              .problem = {.op = Op::contract,
                          .kept = fused({{n, {1, 0, 1}}, {m, {n, k, 0}}, {count / (m * n), {m * n, m * k, k * n}}}),
                          .reduced = fused({{k, {0, 1, n}}}),
                          .max_workspace = options.max_workspace}};
    for (const Role role : {out, a, b}) {
        call.tensors[role] = views.at(role);
        call.problem.operands[role] = {Operand::Kind::elements, storage.type, role};
    }
    const Device& device = *storage.place.device();
    device.attachment<Engine>().run(device, call, options);
    return true;
}

}  // namespace ingot::tensor
