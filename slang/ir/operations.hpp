#pragma once

/// Facts about SPIR-V's operations that several passes need.

#include "slang/ir/module.hpp"

namespace ingot::ir {

/// SPIR-V numbers related operations in a row. Both ends are included.
constexpr bool is_among(spv::Op op, spv::Op first, spv::Op last) { return op >= first && op <= last; }

/// Whether the operation is cheap, reads only its operands, and is harmless whatever they are. Division is not cheap.
constexpr bool is_cheap_arithmetic(spv::Op op) {
    return is_among(op, spv::OpVectorShuffle, spv::OpCompositeInsert) ||
           is_among(op, spv::OpConvertFToU, spv::OpFConvert) || is_among(op, spv::OpBitcast, spv::OpFMul) ||
           is_among(op, spv::OpLogicalEqual, spv::OpNot);
}

/// The value that changes nothing in a wave's reduction or scan. An integer's `highest` and `lowest` are signed.
enum class Identity { zero, one, all_bits, highest, lowest };

Identity identity_of(spv::Op reduction);
/// The identity as an integer of this width, extended to 64 bits by its sign.
std::uint64_t integer_of(Identity identity, std::uint32_t width);

}  // namespace ingot::ir
