#pragma once

/// Operations on tensors. All of one call's tensors must be in one place. On a device, an operation is submitted or
/// added to a scheme, and does not wait; on the host it runs at once, in plain loops. Each operation returns its
/// output, and writes nothing if it is refused. Operations are thread-safe, but only one thread at a time may add them
/// to a given scheme.
///
/// Apart from indices and conditions, the operands of a call have one type, except that f16, bf16 and f32 mix and then
/// give f32.

#include <ingot/scheme.hpp>
#include <ingot/tensor.hpp>
#include <ingot/value.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace ingot::ops {

enum class Method {
    automatic,  ///< cuBLASLt where it can multiply two matrices in place; otherwise whichever should be faster.
    library,    ///< cuBLASLt, with operands permuted first if they must be. It is an error if that cannot be done.
    kernel,     ///< Ingot's own kernels only.
};

struct Options {
    /// The tensor that receives the result. It can have any strides that keep its elements apart. Otherwise a
    /// contiguous tensor is made.
    std::optional<Tensor> out{};
    /// The scheme that receives the operation as nodes, which keep its tensors alive. Otherwise the operation is
    /// submitted now.
    std::optional<Scheme> scheme{};
    /// The context that the operation is submitted to if there is no scheme; by default the device's first context.
    std::optional<Context> context{};
    /// Names the nodes and a new output.
    std::string name{};
    /// The most bytes of temporary memory. An operation that would need more takes a slower way that needs no
    /// workspace. Only on a device that ends long loops, as lavapipe does, can a long sum take more.
    std::uint64_t max_workspace = std::uint64_t{1} << 30;

    // Only `matmul`, `contract` and `einsum` take the next four options; `linear` takes the last two of them.

    /// The output becomes `alpha * product + beta * out`. With a beta of zero, `out` is never read.
    double alpha = 1;
    double beta = 0;
    /// Lets cuBLASLt round f32 inputs to TF32.
    bool tf32 = false;
    Method method = Method::automatic;

    /// Lets an `einsum` of three or more operands keep its intermediate results in f64 if they could overflow f32. That
    /// is slow on a GPU with few f64 units. `tf32` also turns it off for operands of f32.
    bool f64_intermediates = true;

    /// Where errors say that the operation's nodes were added. By default it is where these options were written.
    std::source_location where = std::source_location::current();

    /// Turns a result of f16, bf16 or f32 into another of those, with one rounding. An `out` of f32 needs no `type`.
    /// `argmin` and `argmax` take i32, u32 or i64.
    std::optional<DType> type{};
};

/// An operand of an elementwise operation: a tensor, or a number that stands for every element. A number is rounded to
/// f32 beside floats of up to 32 bits, and must fit the tensor's type exactly beside integers and bools.
struct Input {
    Input(const Tensor& tensor) : value(tensor) {}
    template <std::convertible_to<const Tensor&> Holder>
    Input(const Holder& holder) : Input(static_cast<const Tensor&>(holder)) {}
    template <class T>
        requires std::is_arithmetic_v<T>
    Input(T number) : value(Value(number)) {}

    std::variant<Tensor, Value> value;
};

/// If the tensor holds integers or bools, its type must be able to hold the number exactly.
INGOT_API Result<Tensor> fill(const Tensor& tensor, const Value& value, const Options& options = {});
/// Copies a view of any strides, broadcasting it to the output's shape.
INGOT_API Result<Tensor> copy(const Tensor& tensor, const Options& options = {});
/// Floats round to nearest even, passing through f32 on the way to 16 bits. A float becomes an integer by truncation
/// and saturation, with NaN as zero. Integers wrap.
INGOT_API Result<Tensor> cast(const Tensor& tensor, DType type, const Options& options = {});

/// Copies the tensors one after the other along an axis. Their other extents must agree.
INGOT_API Result<Tensor> concatenate(const std::vector<Tensor>& tensors, int axis = 0, const Options& options = {});

// Elementwise operations broadcast by NumPy's rules, and their output may be exactly the same view as an input.

/// These three take any numbers. Integers wrap.
INGOT_API Result<Tensor> negate(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> abs(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> relu(const Tensor& tensor, const Options& options = {});
/// These take floats.
INGOT_API Result<Tensor> floor(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> ceil(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> sqrt(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> rsqrt(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> exp(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> log(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> sin(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> cos(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> tanh(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> sigmoid(const Tensor& tensor, const Options& options = {});
INGOT_API Result<Tensor> silu(const Tensor& tensor, const Options& options = {});
/// The form with `tanh`, as in GPT-2.
INGOT_API Result<Tensor> gelu(const Tensor& tensor, const Options& options = {});

/// Integers wrap; their division truncates, and gives zero for a divisor of zero. Only `minimum` and `maximum` take
/// bools, and they pass a NaN on.
INGOT_API Result<Tensor> add(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> subtract(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> multiply(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> divide(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> minimum(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> maximum(const Input& a, const Input& b, const Options& options = {});

/// These give bools. Only `not_equal` holds for a NaN.
INGOT_API Result<Tensor> equal(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> not_equal(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> less(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> less_equal(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> greater(const Input& a, const Input& b, const Options& options = {});
INGOT_API Result<Tensor> greater_equal(const Input& a, const Input& b, const Options& options = {});
/// Gives `a` where the condition, a tensor of bools, is true, and `b` elsewhere. Two numbers give `Options::type`, or
/// else the type of `out`, or else f32.
INGOT_API Result<Tensor> where(const Tensor& condition, const Input& a, const Input& b, const Options& options = {});

// Indices are a tensor of i32, u32 or i64, of any shape. A negative index counts from the end of the axis.

/// As NumPy's `take`: the indices' axes replace `axis`. An index outside the axis gives zeros.
INGOT_API Result<Tensor> gather(const Tensor& tensor, int axis, const Tensor& indices, const Options& options = {});
/// The reverse, in place: `values` has the shape that `gather` would give, or broadcasts to it. An index outside the
/// axis writes nothing, and of equal indices the last wins. Values of f16, bf16 and f32 convert to the target's type.
INGOT_API Result<Tensor> scatter(const Tensor& target, int axis, const Tensor& indices, const Tensor& values,
                                 const Options& options = {});

struct Reduction {
    /// The axes to reduce; by default, all axes.
    std::optional<Axes> axes{};
    /// Leaves each reduced axis in the result, with an extent of 1.
    bool keep_axes = false;
};

/// Integers and bools sum to i64, and 16-bit floats accumulate in f32.
INGOT_API Result<Tensor> sum(const Tensor& tensor, const Reduction& over = {}, const Options& options = {});
/// These two pass a NaN on, and refuse an empty axis.
INGOT_API Result<Tensor> min(const Tensor& tensor, const Reduction& over = {}, const Options& options = {});
INGOT_API Result<Tensor> max(const Tensor& tensor, const Reduction& over = {}, const Options& options = {});

/// The first index of the least or greatest element along the axis, or of a NaN. The result is i64, and lacks the axis.
INGOT_API Result<Tensor> argmin(const Tensor& tensor, int axis = -1, const Options& options = {});
INGOT_API Result<Tensor> argmax(const Tensor& tensor, int axis = -1, const Options& options = {});

/// What follows a normalisation: each row is multiplied by `weight`, and `bias` is added. Both are vectors.
struct Norm {
    std::optional<Tensor> weight{};
    std::optional<Tensor> bias{};
    /// Is added to the mean square or the variance, under the root.
    double epsilon = 1e-5;
};

/// These three take floats, and their output may be exactly the same view as their input.
INGOT_API Result<Tensor> softmax(const Tensor& tensor, int axis = -1, const Options& options = {});
/// Divides each row, along the last axis, by the root of its mean square.
INGOT_API Result<Tensor> rms_norm(const Tensor& tensor, const Norm& norm = {}, const Options& options = {});
/// Gives each row, along the last axis, a mean of 0 and a variance of 1.
INGOT_API Result<Tensor> layer_norm(const Tensor& tensor, const Norm& norm = {}, const Options& options = {});

/// A label for each axis: any integers, or the characters of a string.
struct Labels {
    Labels(std::initializer_list<std::int32_t> labels) : values(labels) {}
    Labels(std::vector<std::int32_t> labels) : values(std::move(labels)) {}
    Labels(const std::string& letters) : values(letters.begin(), letters.end()) {}
    Labels(const char* letters) : Labels(std::string(letters)) {}

    std::vector<std::int32_t> values;
};

/// The products take floats. 16-bit floats accumulate in f32.
/// As in NumPy: the last two axes are matrices, the rest broadcast, and an operand of rank 1 is a vector.
INGOT_API Result<Tensor> matmul(const Tensor& a, const Tensor& b, const Options& options = {});
/// Sums over each mode that the result lacks. A label that an operand repeats takes its diagonal.
INGOT_API Result<Tensor> contract(const Tensor& a, const Labels& a_modes, const Tensor& b, const Labels& b_modes,
                                  const Labels& result_modes, const Options& options = {});
/// Takes NumPy's subscripts, and contracts pairs of operands in an order that needs few multiplications.
INGOT_API Result<Tensor> einsum(std::string_view subscripts, const std::vector<Tensor>& operands,
                                const Options& options = {});

enum class Activation { none, relu, gelu, silu, sigmoid, tanh };

/// The steps around the product of `linear`, in their order.
struct Linear {
    /// At most one of these two normalises the input.
    std::optional<Norm> rms_norm{};
    std::optional<Norm> layer_norm{};
    /// A vector that is added to the product.
    std::optional<Tensor> bias{};
    Activation activation = Activation::none;
    /// A second matrix, whose product with the same input multiplies the activation, as in SwiGLU.
    std::optional<Tensor> gated{};
    /// Is added last. It has the result's shape, and may be exactly the same view as the output.
    std::optional<Tensor> residual{};
};

/// Multiplies each row of the input by the transpose of `weights`, which has a row for each output. The steps' own
/// results are never rounded to 16 bits. For one row of input, all the steps are usually one kernel.
INGOT_API Result<Tensor> linear(const Tensor& input, const Tensor& weights, const Linear& steps = {},
                                const Options& options = {});

/// What the operations on one device have done so far.
struct Counters {
    /// Each operation either made a plan or reused a plan.
    std::uint64_t plans_made = 0;
    std::uint64_t plans_reused = 0;
    /// How many of Ingot's kernels, and how many cuBLASLt calls, were submitted or added to schemes.
    std::uint64_t kernels = 0;
    std::uint64_t library_calls = 0;
    /// The workspace that is now kept for operations outside schemes.
    std::uint64_t workspace_bytes = 0;
};

INGOT_API Result<Counters> counters(const Device& device);
/// Forgets the device's plans, and returns their workspace to its pool.
INGOT_API Result<void> trim(const Device& device);

}  // namespace ingot::ops
