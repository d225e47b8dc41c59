// Whether strided views share elements.
#include "support/failure.hpp"
#include "support/text.hpp"
#include "tensor/request.hpp"
#include "tensor/storage.hpp"

#include <algorithm>
#include <numeric>

namespace ingot::tensor {
namespace {

using detail::TensorView;

/// Looks for counts of each stride, up to its bound, that add up to a distance. That is a knapsack problem, so the
/// search gives up at some point; the views that slicing makes take it a few steps.
class Knapsack {
public:
    enum class Answer { no, yes, unknown };

    void add(std::int64_t stride, std::int64_t most) {
        if (stride != 0 && most != 0) {
            items_[stride].most += most;
        }
    }

    Answer solve(std::int64_t distance) {
        std::int64_t reach = 0;
        std::int64_t divisor = 0;
        for (auto& [stride, item] : items_) {
            item.reach_below = std::exchange(reach, reach + (stride * item.most));
            item.divisor = divisor = std::gcd(divisor, stride);
        }
        if (search(items_.rbegin(), distance)) {
            return Answer::yes;
        }
        return steps_left_ < 0 ? Answer::unknown : Answer::no;
    }

    /// After a yes.
    std::int64_t taken(std::int64_t stride) const { return items_.contains(stride) ? items_.at(stride).taken : 0; }

private:
    struct Item {
        std::int64_t most = 0;
        /// The most that the smaller strides can add, and what divides this stride and all of those.
        std::int64_t reach_below = 0;
        std::int64_t divisor = 0;
        std::int64_t taken = 0;
    };
    using Items = std::map<std::int64_t, Item>;

    bool search(const Items::reverse_iterator& at, std::int64_t distance) {
        if (at == items_.rend() || distance < 0 || distance % at->second.divisor != 0) {
            return distance == 0;
        }
        auto& [stride, item] = *at;
        for (item.taken = std::min(item.most, distance / stride);
             item.taken >= 0 && distance - (item.taken * stride) <= item.reach_below && --steps_left_ >= 0;
             --item.taken) {
            if (search(std::next(at), distance - (item.taken * stride))) {
                return true;
            }
        }
        return false;
    }

    Items items_;
    std::int64_t steps_left_ = 1 << 20;
};

/// A view in bytes and addresses.
struct Region {
    explicit Region(const Tensor& tensor) : Region(tensor, TensorView::of(tensor).span()) {}
    Region(const Tensor& tensor, std::pair<std::int64_t, std::int64_t> span)
        : view(TensorView::of(tensor)),
          size(static_cast<std::int64_t>(size_of(tensor.dtype()))),
          base(static_cast<std::int64_t>(view.storage->address())),
          begin(base + (span.first * size)),
          end(base + (span.second * size)) {}

    std::int64_t stride(std::size_t axis) const { return std::abs(view.strides[axis]) * size; }
    std::int64_t last(std::size_t axis) const { return static_cast<std::int64_t>(view.shape[axis]) - 1; }

    /// Makes it cover every place that a start which the GPU reads can give the view.
    void add_starts() {
        if (const auto& start = view.gpu_start) {
            start_stride = std::abs(start->stride) * size;
            last_start = start->last;
            (start->stride < 0 ? begin : end) += start->stride * start->last * size;
        }
    }

    const TensorView& view;
    std::int64_t size;
    std::int64_t base;
    std::int64_t begin;
    std::int64_t end;
    std::int64_t start_stride = 0;
    std::int64_t last_start = 0;
};

/// Whether the starts that the GPU reads, if there are any, always move both views by the same distance.
bool move_together(const Region& first, const Region& second) {
    const auto& one = first.view.gpu_start;
    const auto& other = second.view.gpu_start;
    if (!one || !other) {
        return !one && !other;
    }
    return one->stride * first.size == other->stride * second.size && one->index.offset() == other->index.offset() &&
           TensorView::of(one->index).storage == TensorView::of(other->index).storage;
}

/// Whether each element of an elementwise operation's output is the input's element that it is made from.
bool is_same_view(const Region& output, const Region& input) {
    const std::size_t rank = output.view.shape.size();
    const std::size_t added = rank - input.view.shape.size();
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (output.last(axis) != 0 && (axis < added || input.last(axis - added) == 0 ||
                                       input.view.strides[axis - added] != output.view.strides[axis])) {
            return false;
        }
    }
    return output.size == input.size && output.begin == input.begin;
}

}  // namespace

void check_apart(const Term& output) {
    const TensorView& view = TensorView::of(output.tensor);
    std::array<std::size_t, max_tensor_rank> room{};
    const auto axes = std::span(room).first(view.count() == 0 ? 0 : view.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::sort(axes, {}, [&](std::size_t axis) { return std::abs(view.strides[axis]); });
    std::int64_t reach = 0;
    for (const std::size_t axis : axes) {
        const std::int64_t stride = std::abs(view.strides[axis]);
        if (view.shape[axis] > 1 && stride <= reach) {
            fail(ErrorCode::invalid_argument,
                 "{} overlaps itself: {} has extent {} and stride {}, but needs at least {}", output.describe(),
                 describe(output.labels[axis]), view.shape[axis], view.strides[axis], reach + 1);
        }
        reach += stride * static_cast<std::int64_t>(view.shape[axis] - 1);
    }
}

void check_disjoint(const Term& output, const Term& input, bool may_be_same) {
    if (!TensorView::of(output.tensor).storage->shares_addresses_with(*TensorView::of(input.tensor).storage)) {
        return;
    }
    Region written(output.tensor);
    Region read(input.tensor);
    if (!move_together(written, read)) {
        written.add_starts();
        read.add_starts();
    } else if (may_be_same && is_same_view(written, read)) {
        return;
    }
    if (std::max(written.begin, read.begin) >= std::min(written.end, read.end)) {
        return;
    }
    // Counting up from the output's lowest byte and down from the input's highest makes every stride positive.
    const std::int64_t unit = std::gcd(std::gcd(written.size, read.size), read.end - written.begin);
    Knapsack knapsack;
    for (const Region* region : {&written, &read}) {
        knapsack.add(unit, (region->size / unit) - 1);
        knapsack.add(region->start_stride, region->last_start);
        for (std::size_t axis = 0; axis < region->view.shape.size(); ++axis) {
            knapsack.add(region->stride(axis), region->last(axis));
        }
    }
    const Knapsack::Answer answer = knapsack.solve(read.end - unit - written.begin);
    if (answer == Knapsack::Answer::no) {
        return;
    }
    if (answer == Knapsack::Answer::unknown) {
        fail(ErrorCode::invalid_argument, "{} is interleaved with {}, and may overlap it", output.describe(),
             input.describe());
    }
    std::vector<std::string> where;
    for (std::size_t axis = 0; axis < output.labels.size(); ++axis) {
        const std::int64_t index = std::min(knapsack.taken(written.stride(axis)), written.last(axis));
        where.push_back(fmt::format("{} = {}", describe(output.labels[axis]),
                                    written.view.strides[axis] < 0 ? written.last(axis) - index : index));
    }
    fail(ErrorCode::invalid_argument, "{} overlaps {}{}{}", output.describe(), input.describe(),
         where.empty() ? "" : " at ", comma_separated(where));
}

}  // namespace ingot::tensor
