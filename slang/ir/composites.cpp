// A driver is free to add the terms of a dot product in any order, so each such operation becomes its arithmetic:
//
//     dot(a, b)       ->  a.x * b.x + a.y * b.y + a.z * b.z
//     lerp(x, y, t)   ->  x + (y - x) * t
//     normalize(v)    ->  v / sqrt(dot(v, v))
#include "slang/ir/builder.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>
#include <numbers>

namespace ingot::ir {
namespace {

class Expander {
public:
    Expander(Builder& builder, FloatMode mode) : builder_(builder), mode_(mode) {}

    Value expand(const Instruction& operation) {
        Type type = operation.type();
        const auto each_part = [&](Value whole, const auto& make) {
            Values parts = builder_.split(whole);
            std::ranges::transform(parts, parts.begin(), make);
            return builder_.join(type, parts);
        };
        const Values in = operation.values();
        switch (operation.op) {
            case spv::OpDot: return dot(in[0], in[1]);
            case spv::OpVectorTimesScalar: return scale(in[0], in[1]);
            case spv::OpMatrixTimesScalar:
                return type->op != spv::OpTypeMatrix
                           ? nullptr
                           : each_part(in[0], [&](Value column) { return scale(column, in[1]); });
            case spv::OpVectorTimesMatrix: return each_part(in[1], [&](Value column) { return dot(in[0], column); });
            case spv::OpMatrixTimesVector: return combine(in[0], in[1]);
            case spv::OpMatrixTimesMatrix:
                return each_part(in[1], [&](Value column) { return combine(in[0], column); });
            case spv::OpOuterProduct: return each_part(in[1], [&](Value factor) { return scale(in[0], factor); });
            case spv::OpTranspose: return transpose(in[0], type);
            case spv::OpFMod:
                return subtract(in[0], multiply(in[1], builder_.call(GLSLstd450Floor, {divide(in[0], in[1])})));
            case spv::OpCopyLogical: return copy(in[0], type);
            case spv::OpExtInst: return function(standard_function(operation), operation.values(2));
            default: return nullptr;
        }
    }

private:
    Value add(Value a, Value b) { return builder_.apply(spv::OpFAdd, a, b); }
    Value subtract(Value a, Value b) { return builder_.apply(spv::OpFSub, a, b); }
    Value multiply(Value a, Value b) { return builder_.apply(spv::OpFMul, a, b); }
    Value divide(Value a, Value b) { return builder_.apply(spv::OpFDiv, a, b); }
    Value scale(Value vector, Value factor) { return multiply(vector, builder_.splat(vector->type(), factor)); }
    Value number(Value like, double value) { return builder_.module.real_constant(like->type(), value); }
    Value is_less(Value a, Value b) { return builder_.compare(spv::OpFOrdLessThan, a, b); }
    Value length(Value vector) {
        return count_of(vector->type()) == 0 ? builder_.call(GLSLstd450FAbs, {vector})
                                             : builder_.call(GLSLstd450Sqrt, {dot(vector, vector)});
    }

    template <class Product>
    Value sum_of_products(Value a, Value b, const Product& product) {
        const Values left = builder_.split(a);
        const Values right = builder_.split(b);
        Value sum = product(left[0], right[0]);
        for (std::size_t i = 1; i < left.size(); ++i) {
            sum = add(sum, product(left[i], right[i]));
        }
        return sum;
    }
    Value dot(Value a, Value b) {
        return sum_of_products(a, b, [&](Value x, Value y) { return multiply(x, y); });
    }
    /// The sum of the columns, each times its weight.
    Value combine(Value matrix, Value weights) {
        return sum_of_products(matrix, weights, [&](Value column, Value weight) { return scale(column, weight); });
    }

    std::vector<Values> elements_of(Value matrix) {
        std::vector<Values> columns;
        for (Value column : builder_.split(matrix)) {
            columns.push_back(builder_.split(column));
        }
        return columns;
    }

    Value transpose(Value matrix, Type type) {
        const std::vector<Values> columns = elements_of(matrix);
        Values rows;
        for (std::size_t i = 0; i < columns[0].size(); ++i) {
            Values row(columns.size());
            std::ranges::transform(columns, row.begin(), [&](const Values& column) { return column[i]; });
            rows.push_back(builder_.join(part_of(type), row));
        }
        return builder_.join(type, rows);
    }

    Value determinant(const std::vector<Values>& columns) {
        Value sum = columns[0][0];
        for (std::size_t row = 0; columns.size() > 1 && row < columns.size(); ++row) {
            std::vector<Values> minor(columns.begin() + 1, columns.end());
            for (Values& column : minor) {
                column.erase(column.begin() + static_cast<std::ptrdiff_t>(row));
            }
            Value term = multiply(columns[0][row], determinant(minor));
            sum = row == 0 ? term : row % 2 == 0 ? add(sum, term) : subtract(sum, term);
        }
        return sum;
    }

    /// Debian 12's lavapipe refuses OpCopyLogical.
    Value copy(Value value, Type type) {
        if (value->type() == type) {
            return value;
        }
        Values parts = builder_.split(value);
        for (std::uint32_t i = 0; i < parts.size(); ++i) {
            parts[i] = copy(parts[i], part_of(type, i));
        }
        return builder_.join(type, parts);
    }

    Value cross(Value a, Value b) {
        const auto turn = [&](Value vector, std::uint32_t by) {
            return builder_.emit(spv::OpVectorShuffle, vector->type(),
                                 {vector, vector, by, (by + 1) % 3, (by + 2) % 3});
        };
        Value forward = multiply(turn(a, 1), turn(b, 2));
        return subtract(forward, multiply(turn(a, 2), turn(b, 1)));
    }

    Value refract(Value ray, Value normal, Value ratio) {
        Value cosine = dot(normal, ray);
        ratio = builder_.resize_float(cosine->type(), ratio);
        Value one = number(cosine, 1);
        Value sine_squared = subtract(one, multiply(cosine, cosine));
        Value k = subtract(one, multiply(multiply(ratio, ratio), sine_squared));
        Value root = builder_.call(GLSLstd450Sqrt, {k});
        Value along_normal = scale(normal, add(multiply(ratio, cosine), root));
        Value bent = subtract(scale(ray, ratio), along_normal);
        return builder_.select(is_less(k, number(k, 0)), number(ray, 0), bent);
    }

    Value smooth_step(Value low, Value high, Value x) {
        Value above = subtract(x, low);
        Value t = builder_.call(GLSLstd450NClamp, {divide(above, subtract(high, low)), number(x, 0), number(x, 1)});
        Value square = multiply(t, t);
        return multiply(square, subtract(number(x, 3), multiply(number(x, 2), t)));
    }

    Value function(GLSLstd450 which, const Values& in) {
        switch (which) {
            case GLSLstd450Length: return length(in[0]);
            case GLSLstd450Distance: return length(subtract(in[0], in[1]));
            case GLSLstd450Normalize:
                return mode_ == FloatMode::fast
                           ? scale(in[0], builder_.call(GLSLstd450InverseSqrt, {dot(in[0], in[0])}))
                           : divide(in[0], builder_.splat(in[0]->type(), length(in[0])));
            case GLSLstd450Cross: return cross(in[0], in[1]);
            case GLSLstd450Determinant: return determinant(elements_of(in[0]));
            case GLSLstd450Reflect: {
                Value cosine = dot(in[1], in[0]);
                return subtract(in[0], scale(in[1], add(cosine, cosine)));
            }
            case GLSLstd450Refract: return refract(in[0], in[1], in[2]);
            case GLSLstd450FaceForward: {
                Value cosine = dot(in[2], in[1]);
                Value faces = is_less(cosine, number(cosine, 0));
                return builder_.select(faces, in[0], builder_.apply(spv::OpFNegate, in[0]));
            }
            case GLSLstd450FMix: return add(in[0], multiply(subtract(in[1], in[0]), in[2]));
            case GLSLstd450SmoothStep: return smooth_step(in[0], in[1], in[2]);
            case GLSLstd450Step: return builder_.select(is_less(in[1], in[0]), number(in[0], 0), number(in[0], 1));
            case GLSLstd450Fract: return subtract(in[0], builder_.call(GLSLstd450Floor, in));
            case GLSLstd450FSign: {
                Value zero = number(in[0], 0);
                Value otherwise = builder_.select(is_less(in[0], zero), number(zero, -1), zero);
                return builder_.select(is_less(zero, in[0]), number(zero, 1), otherwise);
            }
            case GLSLstd450Radians: return multiply(in[0], number(in[0], std::numbers::pi / 180));
            case GLSLstd450Degrees: return multiply(in[0], number(in[0], 180 / std::numbers::pi));
            default: return nullptr;
        }
    }

    Builder& builder_;
    FloatMode mode_;
};

}  // namespace

void expand_composites(Module& module, FloatMode mode) {
    rewrite_all(module,
                [&](Builder& builder, Instruction& operation) { return Expander(builder, mode).expand(operation); });
}

}  // namespace ingot::ir
