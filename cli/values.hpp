#pragma once

/// What `--bind` gives a parameter, and what `--save` and `--print` make of it afterwards. Lists and arrays hold
/// scalars, which are placed at the type's offsets; only .bin files and void dtypes depend on the layout.

#include "cli/arguments.hpp"
#include "cli/element.hpp"
#include "cli/files.hpp"

#include <ingot/npy.hpp>

#include <optional>

namespace ingot::cli {

/// How many elements a parameter takes.
enum class Quantity {
    one,    ///< A value or a broadcast.
    many,   ///< A structured buffer.
    bytes,  ///< A byte-addressed buffer, which takes any file as it is.
};

/// The type that a VALUE is read as. It points into the reflection.
struct Destination {
    const Reflection* reflection = nullptr;
    TypeId type = 0;
    Quantity quantity = Quantity::one;
};

/// The array that some contents came from.
struct Origin {
    NpyType dtype{};
    Shape shape{};
    /// Whether its bytes were taken as they were.
    bool is_raw = false;
};

struct Contents {
    Destination destination{};
    /// A byte-addressed buffer's is its array's scalar type, or else words, or bytes if words do not fill it.
    Element element{};
    std::uint64_t count = 0;
    /// `count` times the element's stride; empty for a buffer of zeros, which needs no host memory.
    Bytes bytes{};
    std::optional<Origin> origin{};

    std::uint64_t size() const { return count * element.stride; }
};

/// Sets the bytes and the count from a list of the element's scalars.
void load_list(Contents& contents, std::string_view list);

Contents load_value(const BindArgument& bind, const Destination& destination);

/// Prints "NAME: v v v" and a newline.
void print_value(std::string_view name, const Contents& contents, const Printer& print);

}  // namespace ingot::cli
