// Layouts, and the views that make one from another.
#include "support/failure.hpp"
#include "tensor/storage.hpp"

#include <algorithm>
#include <numeric>

namespace ingot {

using detail::TensorLayout;
using detail::TensorView;

namespace tensor {

void check_shape(const Shape& shape) {
    if (shape.size() > max_tensor_rank) {
        fail(ErrorCode::limit_exceeded, "a tensor has at most {} axes, not {}", max_tensor_rank, shape.size());
    }
    std::uint64_t room = most_elements;
    for (const std::uint64_t extent : shape) {
        room /= std::max<std::uint64_t>(extent, 1);
    }
    if (room == 0) {
        fail(ErrorCode::limit_exceeded, "the extents of shape {} multiply to more than 2^56", format_shape(shape));
    }
}

Strides packed_strides(const Shape& shape, Order order) {
    check_shape(shape);
    Strides strides(shape.size());
    std::int64_t stride = 1;
    for (std::size_t i = 0; i < shape.size(); ++i) {
        const std::size_t axis = order == Order::row_major ? shape.size() - 1 - i : i;
        strides[axis] = stride;
        stride *= std::max<std::int64_t>(static_cast<std::int64_t>(shape[axis]), 1);
    }
    return strides;
}

TensorLayout layout_of(const Shape& shape, const TensorOptions& options) {
    check_shape(shape);
    const Strides strides = options.strides.empty() ? packed_strides(shape, options.order) : options.strides;
    if (strides.size() != shape.size()) {
        fail(ErrorCode::invalid_argument, "shape {} takes {} strides, not {}", format_shape(shape), shape.size(),
             strides.size());
    }
    if (options.offset > most_elements) {
        fail(ErrorCode::out_of_range, "offset {} is past the end of any storage", options.offset);
    }
    std::int64_t room = most_elements;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::int64_t steps = std::max<std::int64_t>(static_cast<std::int64_t>(shape[axis]) - 1, 0);
        const std::int64_t most = steps == 0 ? most_elements : room / steps;
        if (strides[axis] > most || strides[axis] < -most) {
            fail(ErrorCode::out_of_range, "axis {} (extent {}, stride {}) leaves any storage", axis, shape[axis],
                 strides[axis]);
        }
        room -= steps * std::abs(strides[axis]);
    }
    return {shape, strides, static_cast<std::int64_t>(options.offset)};
}

std::size_t axis_index(int axis, std::size_t rank) {
    const auto count = static_cast<int>(rank);
    if (axis >= count || axis < -count) {
        fail(ErrorCode::out_of_range, "there is no axis {} in a tensor of rank {}", axis, rank);
    }
    return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

}  // namespace tensor

namespace detail {

void OffsetState::add(const std::shared_ptr<const Follower>& follower) {
    std::erase_if(followers, [](const auto& each) { return each.expired(); });
    followers.push_back(follower);
}

std::int64_t TensorLayout::offset() const {
    std::int64_t now = origin;
    for (const Motion& motion : motions) {
        now += static_cast<std::int64_t>(motion.start->value) * motion.stride;
    }
    return now;
}

std::uint64_t TensorLayout::count() const {
    return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies());
}

bool TensorLayout::is_contiguous() const {
    const Strides packed = tensor::packed_strides(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] > 1 && strides[axis] != packed[axis]) {
            return count() == 0;
        }
    }
    return true;
}

std::pair<std::int64_t, std::int64_t> TensorLayout::span() const {
    if (count() == 0) {
        return {0, 0};
    }
    std::pair ends{offset(), offset() + 1};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        (strides[axis] < 0 ? ends.first : ends.second) += static_cast<std::int64_t>(shape[axis] - 1) * strides[axis];
    }
    return ends;
}

void TensorLayout::add_follower(const std::shared_ptr<const Follower>& follower) const {
    for (const Motion& motion : motions) {
        motion.start->add(follower);
    }
}

Tensor TensorView::make(std::shared_ptr<TensorStorage> storage, TensorLayout layout) {
    const auto size = static_cast<std::int64_t>(storage->record.bytes / size_of(storage->type));
    if (layout.count() == 0) {
        layout.origin = 0;
        layout.motions.clear();
    } else if (layout.offset() >= size) {
        fail(ErrorCode::out_of_range, "it starts at element {}, but the storage has {}", layout.offset(), size);
    } else if (const auto [first, end] = layout.span(); first < 0 || end > size) {
        // The axis that goes furthest in the wrong direction is the likeliest mistake.
        std::vector<std::int64_t> reaches;
        reaches.reserve(layout.shape.size());
        for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
            reaches.push_back(static_cast<std::int64_t>(layout.shape[axis] - 1) * layout.strides[axis]);
        }
        const auto worst = first < 0 ? std::ranges::min_element(reaches) : std::ranges::max_element(reaches);
        const auto axis = static_cast<std::size_t>(worst - reaches.begin());
        fail(ErrorCode::out_of_range, "axis {} (extent {}, stride {}) reaches element {}, but the storage has {}", axis,
             layout.shape[axis], layout.strides[axis], first < 0 ? first : end - 1, size);
    }
    return Tensor(std::make_shared<const TensorView>(std::move(storage), std::move(layout)));
}

}  // namespace detail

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

/// Strides for `shape` that visit the same elements in the same order. Both sides are taken from the innermost axis.
std::optional<Strides> reshaped_strides(const TensorLayout& from, const Shape& shape) {
    Strides strides(shape.size());
    std::size_t unused = from.shape.size();
    // A run of old axes with even spacing, less what the new axes have taken of it.
    std::uint64_t left = 1;
    std::int64_t stride = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        for (; left % shape[axis] != 0; left *= from.shape[unused]) {
            --unused;
            if (left == 1) {
                stride = from.strides[unused];
            } else if (from.shape[unused] != 1 && from.strides[unused] != stride * static_cast<std::int64_t>(left)) {
                return std::nullopt;
            }
        }
        strides[axis] = stride;
        left /= shape[axis];
        stride *= static_cast<std::int64_t>(shape[axis]);
    }
    return strides;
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

void take_slice(TensorLayout& layout, std::size_t axis, std::uint64_t start, std::uint64_t count, std::int64_t step) {
    check_slice(axis, layout.shape[axis], start, count, step);
    layout.origin += static_cast<std::int64_t>(start) * layout.strides[axis];
    layout.shape[axis] = count;
    layout.strides[axis] *= count > 1 ? step : 1;
}

}  // namespace

Result<Tensor> Tensor::reshape(const Shape& shape) const {
    return derive(*view_, "reshape", [&](TensorLayout& layout) {
        const TensorLayout packed = tensor::layout_of(shape, {});
        if (packed.count() != layout.count()) {
            fail(ErrorCode::invalid_argument, "shape {} has {} elements, but {} has {}", format_shape(shape),
                 packed.count(), format_shape(layout.shape), layout.count());
        }
        const auto strides = layout.is_contiguous() ? packed.strides : reshaped_strides(layout, shape);
        if (!strides) {
            fail(ErrorCode::invalid_argument, "no strides turn this view of shape {} into {}; copy it first",
                 format_shape(layout.shape), format_shape(shape));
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
        }
    });
}

Result<Tensor> Tensor::slice(int axis, std::uint64_t start, std::uint64_t count, std::int64_t step) const {
    return derive(*view_, "slice", [&](TensorLayout& layout) {
        take_slice(layout, tensor::axis_index(axis, rank()), start, count, step);
    });
}

Result<Tensor> Tensor::slice(int axis, const SliceOffset& start, std::uint64_t count) const {
    return derive(*view_, "slice", [&](TensorLayout& layout) {
        const std::size_t index = tensor::axis_index(axis, rank());
        const std::uint64_t extent = shape()[index];
        check_slice(index, extent, start.value(), count, 1);
        const auto check = [=, state = start.state_.get(), name = view_->storage->describe()] {
            explained([&] { check_slice(index, extent, state->value, count, 1); }, [&] { return "slice of " + name; });
        };
        layout.motions.push_back({start.state_, strides()[index], std::make_shared<detail::Follower>(check)});
        start.state_->add(layout.motions.back().limit);
        layout.shape[index] = count;
    });
}

Result<Tensor> Tensor::select(int axis, std::uint64_t index) const {
    return derive(*view_, "select", [&](TensorLayout& layout) {
        const std::size_t at = tensor::axis_index(axis, rank());
        take_slice(layout, at, index, 1, 1);
        layout.shape.erase(layout.shape.begin() + static_cast<std::ptrdiff_t>(at));
        layout.strides.erase(layout.strides.begin() + static_cast<std::ptrdiff_t>(at));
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
                if (layout.shape[axis] != 1) {
                    fail(ErrorCode::invalid_argument, "axis {} has extent {}, which cannot become {}", axis,
                         layout.shape[axis], shape[added + axis]);
                }
                layout.strides[axis] = 0;
            }
        }
        layout.shape = shape;
        layout.strides.insert(layout.strides.begin(), added, 0);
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
        run(&detail::Follower::check);
    });
    if (!checked) {
        state_->value = before;
        return checked;
    }
    return guarded([&] { run(&detail::Follower::apply); });
}

}  // namespace ingot
