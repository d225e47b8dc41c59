#pragma once

/// Single elements on the host. shaders/tensor/elements.slang must convert as these do.

#include <ingot/reflection.hpp>
#include <ingot/tensor_types.hpp>

#include <cstddef>
#include <cstdint>

namespace ingot::tensor {

constexpr bool is_float(DType type) {
    return type == DType::f32 || type == DType::f64 || type == DType::f16 || type == DType::bf16;
}

/// Whether it is one of the types that mix, and then give f32.
constexpr bool is_mixable(DType type) { return is_float(type) && type != DType::f64; }
constexpr bool is_index_type(DType type) { return type == DType::i32 || type == DType::u32 || type == DType::i64; }

/// What sums of a float type are kept in.
constexpr DType accumulator_of(DType type) { return type == DType::f64 ? type : DType::f32; }

/// The first is for float types, and the second for the others.
double load_real(DType type, const std::byte* from);
std::int64_t load_integer(DType type, const std::byte* from);

/// These convert as `ops::cast` does.
void store(DType type, std::byte* to, double value);
void store(DType type, std::byte* to, std::int64_t value);

/// The type that a shader holds it in.
ScalarType scalar_of(DType type);

}  // namespace ingot::tensor
