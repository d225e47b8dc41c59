#pragma once

#include <ingot/tensor_ops.hpp>

namespace ingot::tensor {

/// `ops::einsum`, which throws.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands, const ops::Options& options);

}  // namespace ingot::tensor
