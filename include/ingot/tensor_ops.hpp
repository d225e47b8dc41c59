#pragma once

/// Operations on tensors. All of one call's tensors must be in one place. On a device, an operation is submitted or
/// added to a scheme, and does not wait; on the host it runs at once, in plain loops. Each operation returns its
/// output, and writes nothing if it is refused. Operations are thread-safe, but only one thread at a time may add them
/// to a given scheme.

#include <ingot/scheme.hpp>
#include <ingot/tensor.hpp>
#include <ingot/value.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ingot::ops {

enum class Method {
    automatic,  ///< cuBLASLt where the strides let it work in place; otherwise whichever is estimated to be faster.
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

    // Only `matmul`, `contract` and `einsum` take the next four options.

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
};

/// If the tensor holds integers or bools, its type must be able to hold the number exactly.
INGOT_API Result<Tensor> fill(const Tensor& tensor, const Value& value, const Options& options = {});
/// Copies a view of any strides, broadcasting it to the output's shape.
INGOT_API Result<Tensor> copy(const Tensor& tensor, const Options& options = {});
/// Floats round to nearest even, passing through f32 on the way to 16 bits. A float becomes an integer by truncation
/// and saturation, with NaN as zero. Integers wrap.
INGOT_API Result<Tensor> cast(const Tensor& tensor, DType type, const Options& options = {});

/// These take two tensors of one type, and broadcast by NumPy's rules. The output may be exactly the same view as an
/// input. Integers wrap; their division truncates, and gives zero for a divisor of zero. Only `minimum` and `maximum`
/// take bools, and they pass a NaN on.
INGOT_API Result<Tensor> add(const Tensor& a, const Tensor& b, const Options& options = {});
INGOT_API Result<Tensor> subtract(const Tensor& a, const Tensor& b, const Options& options = {});
INGOT_API Result<Tensor> multiply(const Tensor& a, const Tensor& b, const Options& options = {});
INGOT_API Result<Tensor> divide(const Tensor& a, const Tensor& b, const Options& options = {});
INGOT_API Result<Tensor> minimum(const Tensor& a, const Tensor& b, const Options& options = {});
INGOT_API Result<Tensor> maximum(const Tensor& a, const Tensor& b, const Options& options = {});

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

/// A label for each axis: any integers, or the characters of a string.
struct Labels {
    Labels(std::initializer_list<std::int32_t> labels) : values(labels) {}
    Labels(std::vector<std::int32_t> labels) : values(std::move(labels)) {}
    Labels(const std::string& letters) : values(letters.begin(), letters.end()) {}
    Labels(const char* letters) : Labels(std::string(letters)) {}

    std::vector<std::int32_t> values;
};

/// The three products take tensors of one float type. 16-bit floats accumulate in f32.
/// As in NumPy: the last two axes are matrices, the rest broadcast, and an operand of rank 1 is a vector.
INGOT_API Result<Tensor> matmul(const Tensor& a, const Tensor& b, const Options& options = {});
/// Sums over each mode that the result lacks. A label that an operand repeats takes its diagonal.
INGOT_API Result<Tensor> contract(const Tensor& a, const Labels& a_modes, const Tensor& b, const Labels& b_modes,
                                  const Labels& result_modes, const Options& options = {});
/// Takes NumPy's subscripts, and contracts pairs of operands in an order that needs few multiplications.
INGOT_API Result<Tensor> einsum(std::string_view subscripts, const std::vector<Tensor>& operands,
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
