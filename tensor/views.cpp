// The views that make one layout from another, and the starts and lengths that move them.
#include "support/failure.hpp"
#include "tensor/element.hpp"
#include "tensor/storage.hpp"

#include <algorithm>
#include <numeric>

namespace ingot {

using detail::OffsetState;
using detail::TensorLayout;
using detail::TensorView;

namespace {

/// A view with the layout that `change` makes of a copy of this one's.
template <class Change>
Result<Tensor> derive(const TensorView& view, const char* call, const Change& change) {
    const auto body = [&] {
        TensorLayout layout = static_cast<const TensorLayout&>(view);
        change(layout);
        return TensorView::make(view.storage, std::move(layout));
    };
    return guarded(
        [&] { return explained(body, [&] { return fmt::format("{} of {}", call, view.storage->describe()); }); });
}

void check_slice(std::size_t axis, std::uint64_t extent, std::uint64_t start, std::uint64_t count, std::int64_t step) {
    if (step == 0) {
        fail(ErrorCode::invalid_argument, "the step is zero");
    }
    const std::uint64_t distance = step > 0 ? static_cast<std::uint64_t>(step) : 0 - static_cast<std::uint64_t>(step);
    if (count == 0 ? start > extent
                   : start >= extent || count - 1 > (step > 0 ? extent - 1 - start : start) / distance) {
        fail(ErrorCode::out_of_range, "{} from {}{} would leave axis {}, whose extent is {}",
             count == 1 ? "1 index" : fmt::format("{} indices", count), start,
             step == 1 ? "" : fmt::format(" in steps of {}", step), axis, extent);
    }
}

void check_fixed(const TensorLayout& layout, std::size_t axis) {
    if (layout.length_of(axis) != nullptr) {
        fail(ErrorCode::invalid_argument, "the length of axis {} moves, so a view must keep that axis whole", axis);
    }
}

void take_slice(TensorLayout& layout, std::size_t axis, std::uint64_t start, std::uint64_t count, std::int64_t step) {
    check_fixed(layout, axis);
    check_slice(axis, layout.shape[axis], start, count, step);
    layout.origin += static_cast<std::int64_t>(start) * layout.strides[axis];
    layout.shape[axis] = count;
    layout.strides[axis] *= count > 1 ? step : 1;
}

/// A slice's start or count: the state's value, or else a fixed one.
struct SliceBound {
    std::shared_ptr<OffsetState> state{};
    std::uint64_t fixed = 0;

    std::uint64_t value() const { return state ? state->value : fixed; }
};

void take_moving_slice(TensorLayout& layout, std::size_t axis, const SliceBound& start, const SliceBound& count,
                       const std::string& name) {
    check_fixed(layout, axis);
    const std::uint64_t extent = layout.shape[axis];
    const auto check = [=] {
        if (count.state && count.value() == 0) {
            fail(ErrorCode::out_of_range, "a length that moves is at least 1");
        }
        check_slice(axis, extent, start.value(), count.value(), 1);
    };
    check();
    const auto named_check = [=] { explained(check, [&] { return "slice of " + name; }); };
    const auto& limit =
        layout.limits.emplace_back(std::make_shared<detail::Follower>(detail::Follower{.check = named_check}));
    layout.origin += static_cast<std::int64_t>(start.fixed) * layout.strides[axis];
    layout.shape[axis] = count.value();
    if (start.state) {
        start.state->add(limit);
        layout.motions.push_back({start.state, layout.strides[axis]});
    }
    if (count.state) {
        count.state->add(limit);
    }
    if (count.state && extent - start.fixed > 1) {
        layout.lengths.push_back({axis, count.state, extent - start.fixed});
    }
}

Result<Tensor> moving_slice(const TensorView& view, int axis, const SliceBound& start, const SliceBound& count) {
    return derive(view, "slice", [&](TensorLayout& layout) {
        take_moving_slice(layout, tensor::axis_index(axis, layout.shape.size()), start, count,
                          view.storage->describe());
    });
}

/// The axis of `shape`, from `first` on, that has a moving axis's extent and as many elements before it. For an extent
/// of 1 there can be several, and the same axis is preferred unless the rank falls.
std::size_t axis_in_reshaped(const Shape& from, std::size_t axis, const Shape& shape, std::size_t first) {
    const auto before = [](const Shape& extents, std::size_t end) {
        return std::accumulate(extents.begin(), extents.begin() + static_cast<std::ptrdiff_t>(end), std::uint64_t{1},
                               std::multiplies());
    };
    std::optional<std::size_t> found;
    for (std::size_t each = first; each < shape.size(); ++each) {
        if (shape[each] == from[axis] && before(shape, each) == before(from, axis) &&
            (!found || (each == axis && shape.size() >= from.size()))) {
            found = each;
        }
    }
    if (!found) {
        fail(ErrorCode::invalid_argument, "the length of axis {} moves, so shape {} must keep that axis whole", axis,
             format_shape(shape));
    }
    return *found;
}

}  // namespace

Tensor TensorView::with_length(std::size_t axis, const std::shared_ptr<OffsetState>& length) const {
    return unwrap(moving_slice(*this, static_cast<int>(axis), {}, {length}));
}

Result<Tensor> Tensor::reshape(const Shape& shape) const {
    return derive(*view_, "reshape", [&](TensorLayout& layout) {
        if (const std::uint64_t count = tensor::layout_of(shape, {}).count(); count != layout.count()) {
            fail(ErrorCode::invalid_argument, "shape {} has {} elements, but {} has {}", format_shape(shape), count,
                 format_shape(layout.shape), layout.count());
        }
        // The strides must hold for the longest lengths.
        Shape longest = shape;
        std::ranges::sort(layout.lengths, {}, &detail::Length::axis);
        for (std::size_t first = 0; detail::Length & length : layout.lengths) {
            layout.shape[length.axis] = length.most;
            length.axis = axis_in_reshaped(this->shape(), length.axis, shape, first);
            first = length.axis + 1;
            longest[length.axis] = length.most;
        }
        const auto strides =
            layout.is_contiguous() ? tensor::packed_strides(longest) : tensor::reshaped_strides(layout, longest);
        if (!strides) {
            fail(ErrorCode::invalid_argument, "no strides turn this view of shape {} into {}; copy it first",
                 format_shape(this->shape()), format_shape(shape));
        }
        layout.shape = shape;
        layout.strides = *strides;
    });
}

Result<Tensor> Tensor::permute(const Axes& axes) const {
    return derive(*view_, "permute", [&](TensorLayout& layout) {
        if (axes.size() != rank()) {
            fail(ErrorCode::invalid_argument, "it has {} axes, but {} are named", rank(), axes.size());
        }
        std::vector<bool> taken(rank());
        for (std::size_t i = 0; i < axes.size(); ++i) {
            const std::size_t axis = tensor::axis_index(axes[i], rank());
            if (taken[axis]) {
                fail(ErrorCode::invalid_argument, "axis {} is named twice", axis);
            }
            taken[axis] = true;
            layout.shape[i] = shape()[axis];
            layout.strides[i] = strides()[axis];
            if (const detail::Length* length = view_->length_of(axis)) {
                layout.lengths[static_cast<std::size_t>(length - view_->lengths.data())].axis = i;
            }
        }
    });
}

Result<Tensor> Tensor::slice(int axis, std::uint64_t start, std::uint64_t count, std::int64_t step) const {
    return derive(*view_, "slice", [&](TensorLayout& layout) {
        take_slice(layout, tensor::axis_index(axis, rank()), start, count, step);
    });
}

Result<Tensor> Tensor::slice(int axis, const SliceOffset& start, std::uint64_t count) const {
    return moving_slice(*view_, axis, {start.state_}, {nullptr, count});
}

Result<Tensor> Tensor::slice(int axis, std::uint64_t start, const SliceLength& count) const {
    return moving_slice(*view_, axis, {nullptr, start}, {count.count_.state_});
}

Result<Tensor> Tensor::slice(int axis, const SliceOffset& start, const SliceLength& count) const {
    return moving_slice(*view_, axis, {start.state_}, {count.count_.state_});
}

Result<Tensor> Tensor::slice(int axis, const Tensor& start, std::uint64_t count) const {
    return derive(*view_, "slice", [&](TensorLayout& layout) {
        const std::size_t at = tensor::axis_index(axis, rank());
        if (place().device() == nullptr || start.place() != place()) {
            fail(ErrorCode::wrong_device, "it is on {} and its start on {}, but both must be on one device",
                 place().name(), start.place().name());
        }
        if (!tensor::is_index_type(start.dtype()) || start.count() != 1 || !start.view_->lengths.empty()) {
            fail(ErrorCode::type_mismatch, "its start must be one element of i32, u32 or i64, but has shape {} of {}",
                 format_shape(start.shape()), to_string(start.dtype()));
        }
        if (layout.gpu_start || start.view_->gpu_start) {
            fail(ErrorCode::unsupported, "a view can depend on only one start that the GPU reads");
        }
        const std::int64_t stride = layout.strides[at];
        take_slice(layout, at, 0, count, 1);
        layout.gpu_start = {start, stride, static_cast<std::int64_t>(shape()[at] - count)};
    });
}

Result<Tensor> Tensor::select(int axis, std::uint64_t index) const {
    return derive(*view_, "select", [&](TensorLayout& layout) {
        const std::size_t at = tensor::axis_index(axis, rank());
        take_slice(layout, at, index, 1, 1);
        layout.shape.erase(layout.shape.begin() + static_cast<std::ptrdiff_t>(at));
        layout.strides.erase(layout.strides.begin() + static_cast<std::ptrdiff_t>(at));
        for (detail::Length& length : layout.lengths) {
            length.axis -= length.axis > at ? 1 : 0;
        }
    });
}

Result<Tensor> Tensor::broadcast(const Shape& shape) const {
    return derive(*view_, "broadcast", [&](TensorLayout& layout) {
        tensor::check_shape(shape);
        if (shape.size() < rank()) {
            fail(ErrorCode::invalid_argument, "shape {} has fewer axes than {}", format_shape(shape),
                 format_shape(layout.shape));
        }
        const std::size_t added = shape.size() - rank();
        for (std::size_t axis = 0; axis < rank(); ++axis) {
            if (layout.shape[axis] != shape[added + axis]) {
                check_fixed(layout, axis);
                if (layout.shape[axis] != 1) {
                    fail(ErrorCode::invalid_argument, "axis {} has extent {}, which cannot become {}", axis,
                         layout.shape[axis], shape[added + axis]);
                }
                layout.strides[axis] = 0;
            }
        }
        layout.shape = shape;
        layout.strides.insert(layout.strides.begin(), added, 0);
        for (detail::Length& length : layout.lengths) {
            length.axis += added;
        }
    });
}

Result<Tensor> Tensor::restride(const Shape& shape, const Strides& strides, std::uint64_t offset) const {
    return derive(*view_, "restride", [&](TensorLayout& layout) {
        layout = tensor::layout_of(shape, {.strides = strides, .offset = offset});
    });
}

SliceOffset::SliceOffset(std::uint64_t start) : state_(std::make_shared<detail::OffsetState>(start)) {}

std::uint64_t SliceOffset::value() const { return state_->value; }

Result<void> SliceOffset::set(std::uint64_t start) const {
    const std::uint64_t before = std::exchange(state_->value, start);
    // Limits come before the followers of their slices, so that those see only offsets that are in range.
    std::vector<std::shared_ptr<const detail::Follower>> followers;
    const auto run = [&](auto step) {
        for (const auto& follower : followers) {
            if (follower && (*follower).*step) {
                ((*follower).*step)();
            }
        }
    };
    Result<void> checked = guarded([&] {
        for (const auto& each : state_->followers) {
            followers.push_back(each.lock());
        }
        run(&detail::Follower::refresh);
        run(&detail::Follower::check);
    });
    if (!checked) {
        state_->value = before;
        run(&detail::Follower::refresh);
        return checked;
    }
    return guarded([&] { run(&detail::Follower::apply); });
}

}  // namespace ingot
