// Layouts: their checks, and what follows from their shapes and strides.
#include "support/failure.hpp"
#include "tensor/storage.hpp"

#include <algorithm>
#include <numeric>

namespace ingot {

using detail::TensorLayout;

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

// Both sides are taken from the innermost axis.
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
    if (followers.size() == followers.capacity()) {
        std::erase_if(followers, [](const auto& each) { return each.expired(); });
        followers.reserve(2 * followers.size());
    }
    followers.push_back(follower);
}

const Length* TensorLayout::length_of(std::size_t axis) const {
    const auto found = std::ranges::find(lengths, axis, &Length::axis);
    return found != lengths.end() ? &*found : nullptr;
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
    std::int64_t packed = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; packed *= static_cast<std::int64_t>(shape[axis])) {
        if (shape[axis] > 1 && strides[axis] != packed) {
            return count() == 0;
        }
    }
    return !gpu_start;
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
    for (const Length& length : lengths) {
        length.count->add(follower);
    }
    if (gpu_start) {
        TensorView::of(gpu_start->index).add_follower(follower);
    }
}

Tensor TensorView::make(std::shared_ptr<TensorStorage> storage, TensorLayout layout) {
    const auto size = static_cast<std::int64_t>(storage->record.bytes / size_of(storage->type));
    if (layout.count() == 0) {
        layout.origin = 0;
        layout.motions.clear();
        layout.gpu_start.reset();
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
    const auto view = std::make_shared<TensorView>(std::move(storage), std::move(layout));
    if (!view->lengths.empty()) {
        const auto refresh = [own = view.get()] {
            for (const Length& length : own->lengths) {
                own->shape[length.axis] = length.count->value;
            }
        };
        view->reshaper = std::make_shared<const Follower>(Follower{.refresh = refresh});
        view->add_follower(view->reshaper);
    }
    return Tensor(view);
}

}  // namespace detail

}  // namespace ingot
