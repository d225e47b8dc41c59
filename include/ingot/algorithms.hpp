#pragma once

/// Reductions, scans, selections, sorts and searches on a device. An operation is submitted or added to a scheme, and
/// does not wait. It writes nothing if it is refused. Operations are thread-safe, but only one thread at a time may add
/// them to a given scheme.
///
/// No output may overlap an input or another output. Indices, offsets, lengths and counts are `uint32_t`s.

#include <ingot/scheme.hpp>
#include <ingot/tensor.hpp>
#include <ingot/value.hpp>

#include <cstdint>
#include <optional>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace ingot::detail {
/// Makes a device behave as other devices do, to test the paths that they take. The results are the same, but slower.
struct Simulation {
    /// Makes the groups of a scan or a selection do without the results of the other groups, as they must where one
    /// group can keep another from running.
    bool stalled_groups = false;
    /// Emulates waves of this size, a power of two from 4 to 64, in groupshared memory. Zero uses the device's waves.
    std::uint32_t wave_size = 0;
};
}  // namespace ingot::detail

namespace ingot::algorithms {

/// The most elements that an operation takes.
inline constexpr std::uint64_t max_elements = 0xffff0000;
/// The position of the minimum or maximum of no elements.
inline constexpr std::uint32_t no_position = 0xffffffff;

/// The device that an operation is submitted to, or the scheme that receives the operation as nodes. The nodes keep
/// their operands alive.
using Executor = std::variant<Device, Scheme>;

/// A number's type, or the name of a Slang type, such as "float4" or a struct of `Options::shader`.
using ElementType = std::variant<ScalarType, std::string>;

/// An operand: a buffer or a view, a transient, a contiguous tensor, or a side of a pair whose sides have one size.
/// Only a tensor knows the type of its elements. Any other input needs a type, unless its elements are only moved. An
/// output has the type that its operation gives it.
struct Array {
    using Memory = std::variant<Buffer, Transient, Tensor, Resource>;

    Array(const Buffer& buffer, std::optional<ElementType> of = {}) : memory(buffer), type(std::move(of)) {}
    Array(const Transient& transient, std::optional<ElementType> of = {}) : memory(transient), type(std::move(of)) {}
    Array(const Resource& side, std::optional<ElementType> of = {}) : memory(side), type(std::move(of)) {}
    /// A type reinterprets the tensor's bytes.
    Array(const Tensor& tensor, std::optional<ElementType> of = {}) : memory(tensor), type(std::move(of)) {}

    Memory memory;
    std::optional<ElementType> type;
};

/// An array of the number type `T`, as in `as<float>(buffer)`.
template <class T, class Memory>
    requires std::is_arithmetic_v<T>
Array as(const Memory& memory) {
    static_assert(sizeof(T) <= 8, "Slang has no such number");
    using enum ScalarType;
    if constexpr (std::is_same_v<T, bool>) {
        return {memory, boolean};
    } else if constexpr (std::is_floating_point_v<T>) {
        return {memory, sizeof(T) == 4 ? f32 : f64};
    } else if constexpr (std::is_signed_v<T>) {
        return {memory, sizeof(T) == 1 ? i8 : sizeof(T) == 2 ? i16 : sizeof(T) == 4 ? i32 : i64};
    } else {
        return {memory, sizeof(T) == 1 ? u8 : sizeof(T) == 2 ? u16 : sizeof(T) == 4 ? u32 : u64};
    }
}

/// A `uint32_t` in GPU memory, at an offset in bytes.
struct Counter {
    template <class Memory>
        requires std::is_convertible_v<const Memory&, Array>
    Counter(const Memory& memory, std::uint64_t at = 0) : array(memory), offset(at) {}

    Array array;
    std::uint64_t offset;
};

/// How many elements an operation takes, from the start of its input.
struct Count {
    /// All the elements. The operands must then have the same length; with any other count they can be longer.
    Count() = default;
    Count(std::uint64_t count) : max(count) {}
    /// The GPU reads the count when it reaches the operation. A count above `most` is taken as `most`, which by default
    /// is the length of the input.
    Count(Counter on_gpu, std::optional<std::uint64_t> most = {}) : counter(std::move(on_gpu)), max(most) {}

    std::optional<Counter> counter{};
    std::optional<std::uint64_t> max{};
};

/// What a global of `Options::shader` is given. Only a scheme takes a `SchemeParameter`.
struct Argument {
    std::string name;
    std::variant<Value, SchemeParameter, Array> value;
};

struct Options {
    Count count{};
    /// The Slang source that declares the structs and functions that the call names.
    std::optional<ShaderDesc> shader{};
    std::vector<Argument> arguments{};
    /// The context that the operation is submitted to if there is no scheme; by default the device's first context.
    std::optional<Context> context{};
    /// Names the nodes, and appears in errors. By default it is the name of the operation.
    std::string name{};
    /// For Ingot's own tests.
    detail::Simulation simulation{};
    /// Where errors say that the operation's nodes were added. By default it is where these options were written.
    std::source_location where = std::source_location::current();
};

// Reductions and scans

/// How numbers of 32 or 64 bits are combined. Integers wrap, and `min` and `max` pass a NaN on. A struct is combined
/// by its own conformance to `IMonoid`, and takes no operator.
enum class Operator { sum, min, max };

/// Segment `i` has the elements from `offsets[i]` up to `offsets[i + 1]`. The offsets must not decrease, and an offset
/// past the count of the input is taken as that count.
struct Segments {
    Array offsets;
    /// The number of segments; by default, one less than the number of offsets.
    Count count{};
};

struct Reduction {
    /// By default, numbers are summed.
    std::optional<Operator> op{};
    std::optional<Segments> segments{};
    /// With `min` or `max`, gets the index in the input of the first element that has each result.
    std::optional<Array> positions{};
};

/// Writes one result, or a result for each segment. The result of no elements is the identity.
INGOT_API Result<void> reduce(const Executor& on, const Array& input, const Array& output, const Reduction& how = {},
                              const Options& options = {});

struct Scan {
    /// By default, numbers are summed.
    std::optional<Operator> op{};
    /// The scan starts again at each offset.
    std::optional<Segments> segments{};
};

/// Element `i` of the output combines the elements of the input up to `i`, with or without element `i` itself. Floats
/// give the same bits on every run on one device.
INGOT_API Result<void> inclusive_scan(const Executor& on, const Array& input, const Array& output, const Scan& how = {},
                                      const Options& options = {});
INGOT_API Result<void> exclusive_scan(const Executor& on, const Array& input, const Array& output, const Scan& how = {},
                                      const Options& options = {});

// Selections

/// Chooses elements. Give one of the two fields.
struct Condition {
    /// An integer or a bool for each element, which is kept if its flag is not zero.
    std::optional<Array> flags{};
    /// The name of a function of `Options::shader`, which takes an element and returns a `bool`.
    std::string predicate{};
};

/// Copies the chosen elements, in order, to the start of the output, and leaves the rest of the output as it is.
INGOT_API Result<void> select(const Executor& on, const Array& input, const Array& output, const Counter& output_count,
                              const Condition& condition, const Options& options = {});
/// Does the same, and then copies the other elements after the chosen elements, also in order.
INGOT_API Result<void> partition(const Executor& on, const Array& input, const Array& output,
                                 const Counter& output_count, const Condition& condition, const Options& options = {});

/// A run is a stretch of neighbouring elements whose keys are equal, as `Ordering` compares them.
struct Runs {
    /// As in `Ordering`.
    std::string key{};
    /// Gets the index of each run's first element, and then the count of the input, as `Segments` takes them. It needs
    /// one element more than the input has.
    std::optional<Array> offsets{};
};

/// Copies the first element of each run.
INGOT_API Result<void> unique(const Executor& on, const Array& input, const Array& output, const Counter& output_count,
                              const Runs& runs = {}, const Options& options = {});
/// Does the same, and writes the length of each run.
INGOT_API Result<void> run_length_encode(const Executor& on, const Array& input, const Array& output,
                                         const Array& lengths, const Counter& output_count, const Runs& runs = {},
                                         const Options& options = {});

// Histograms

/// Bin `i` has the keys from `low + i * width` up to the start of the next bin. Other keys, and NaNs, are not counted.
struct Bins {
    /// These two are converted to the type of the keys, which is first widened to 32 bits.
    Value low = 0;
    Value width = 1;
    /// As in `Ordering`.
    std::string key{};
};

/// Replaces each element of the output with the number of keys in its bin.
INGOT_API Result<void> histogram(const Executor& on, const Array& input, const Array& output, const Bins& bins = {},
                                 const Options& options = {});

// Sorts and searches

/// Keys are numbers, and for a sort or a search they have 32 or 64 bits. Negative zero equals zero. All NaNs are equal,
/// and above every other float: they come last in an ascending order, and first in a descending order.
struct Ordering {
    bool descending = false;
    /// Only the bits from `first_bit` up to `end_bit` are compared, which makes a sort faster. They are bits of the
    /// key's rank, the unsigned integer that has the key's place in the order. An unsigned key is its own rank.
    std::uint32_t first_bit = 0;
    std::optional<std::uint32_t> end_bit{};
    /// The name of a function of `Options::shader`, which takes an element and returns its key. Otherwise the elements
    /// are the keys.
    std::string key{};
};

/// The three sorts are stable, in both directions, and change no bit of an element.
INGOT_API Result<void> sort(const Executor& on, const Array& keys, const Array& sorted_keys,
                            const Ordering& ordering = {}, const Options& options = {});
/// The values can be of any type.
INGOT_API Result<void> sort_pairs(const Executor& on, const Array& keys, const Array& values, const Array& sorted_keys,
                                  const Array& sorted_values, const Ordering& ordering = {},
                                  const Options& options = {});
/// Writes the indices of the keys, in the keys' order.
INGOT_API Result<void> sort_indices(const Executor& on, const Array& keys, const Array& indices,
                                    const Ordering& ordering = {}, const Options& options = {});

struct Search {
    /// The order that the sorted array is in. A key function applies only to that array.
    Ordering ordering{};
    /// `Options::count` counts the keys, and this counts the sorted array.
    Count sorted_count{};
};

/// For each key, writes how many elements of `sorted` come before the key.
INGOT_API Result<void> lower_bound(const Executor& on, const Array& sorted, const Array& keys, const Array& output,
                                   const Search& how = {}, const Options& options = {});
/// For each key, writes how many elements of `sorted` come before the key or equal the key.
INGOT_API Result<void> upper_bound(const Executor& on, const Array& sorted, const Array& keys, const Array& output,
                                   const Search& how = {}, const Options& options = {});

/// Releases the pipelines and the scratch memory that the device keeps for these operations.
INGOT_API Result<void> trim(const Device& device);

}  // namespace ingot::algorithms
