#include "slang/ir/operations.hpp"

namespace ingot::ir {

Identity identity_of(spv::Op reduction) {
    switch (reduction) {
        case spv::OpGroupNonUniformIMul:
        case spv::OpGroupNonUniformFMul:
        case spv::OpGroupNonUniformLogicalAnd: return Identity::one;
        case spv::OpGroupNonUniformUMin:
        case spv::OpGroupNonUniformBitwiseAnd: return Identity::all_bits;
        case spv::OpGroupNonUniformSMin:
        case spv::OpGroupNonUniformFMin: return Identity::highest;
        case spv::OpGroupNonUniformSMax:
        case spv::OpGroupNonUniformFMax: return Identity::lowest;
        default: return Identity::zero;
    }
}

std::uint64_t integer_of(Identity identity, std::uint32_t width) {
    switch (identity) {
        case Identity::one: return 1;
        case Identity::all_bits: return UINT64_MAX;
        case Identity::highest: return UINT64_MAX >> (65 - width);
        case Identity::lowest: return UINT64_MAX << (width - 1);
        default: return 0;
    }
}

}  // namespace ingot::ir
