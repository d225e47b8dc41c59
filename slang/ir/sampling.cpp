// Leaves two ways to sample, at an explicit level and by gathering, and neither has an offset:
//
//     SampleGrad(at, dx, dy)        ->  SampleLevel(at, log2(the longer gradient, in texels))
//     SampleLevel(at, 0, offset)    ->  SampleLevel(at + offset / size, 0)
//     SampleCmpLevelZero(at, ref)   ->  the weighted sum of ref < Gather(at)
//
// CUDA has no comparisons, and Vulkan has them only for depth images, which a compute queue cannot copy to. Drivers
// also differ in the level that gradients give, and in which texels a gather near a texel's centre takes.
#include "slang/ir/images.hpp"
#include "slang/ir/operations.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

// The bits of `driver::pack` that the code reads.
constexpr std::uint32_t linear_bit = 1;
constexpr std::uint32_t linear_levels_bit = 4;
constexpr std::uint32_t filter_bits = 15;
constexpr std::uint32_t compare_shift = 12;

/// One operation that samples or gathers. Coordinates are lists of scalars.
class Sampling {
public:
    Sampling(Builder& builder, const Instruction& operation, const ImageParameters& parameters, Arguments& arguments)
        : builder_(builder),
          module_(builder.module),
          operation_(operation),
          parameters_(parameters),
          arguments_(arguments),
          pair_(operation.at(0)),
          type_(pair_->type()->at(0)),
          float_(module_.real(32)),
          at_(builder.split(operation.at(1))),
          options_(image_operands(operation, operation.op == spv::OpImageSampleExplicitLod ? 2 : 3)) {}

    Value sample() {
        if (options_.offset == nullptr || is_cube(type_)) {
            return sample_at(at_, level(), operation_.type());
        }
        return across_levels([&](Value whole) {
            Values at = at_;
            const Values size = size_of_level(whole);
            for (std::uint32_t axis = 0; axis < size.size(); ++axis) {
                at[axis] = add(at[axis], divide(offset_along(options_.offset, axis), size[axis]));
            }
            return sample_at(at, whole, operation_.type());
        });
    }

    Value gather() { return gather_component(operation_.at(2), operation_.type()); }

    Value gather_comparisons() {
        start_comparing();
        Values results = builder_.split(gather_component(module_.constant(0), four_floats()));
        for (Value& each : results) {
            each = compare(each);
        }
        return builder_.join(operation_.type(), results);
    }

    Value sample_comparisons() {
        start_comparing();
        return across_levels([&](Value whole) { return filter_comparisons(whole); });
    }

private:
    Value real(double number) const { return module_.real_constant(float_, number); }
    Type four_floats() const { return module_.vector(float_, 4); }
    Value add(Value a, Value b) { return builder_.apply(spv::OpFAdd, a, b); }
    Value subtract(Value a, Value b) { return builder_.apply(spv::OpFSub, a, b); }
    Value multiply(Value a, Value b) { return builder_.apply(spv::OpFMul, a, b); }
    Value divide(Value a, Value b) { return builder_.apply(spv::OpFDiv, a, b); }
    Value floor(Value a) { return builder_.call(GLSLstd450Floor, {a}); }
    Value larger(Value a, Value b) { return builder_.call(GLSLstd450NMax, {a, b}); }
    Value mix(Value a, Value b, Value share) {
        return add(a, multiply(subtract(b, a), builder_.splat(a->type(), share)));
    }
    Value join(const Values& at) {
        return builder_.join(module_.vector(float_, static_cast<std::uint32_t>(at.size())), at);
    }

    Value offset_along(Value offset, std::uint32_t axis) {
        return offset == nullptr ? real(0)
                                 : builder_.emit(spv::OpConvertSToF, float_, {builder_.split(offset).at(axis)});
    }

    Value has_bits(Value bits) {
        if (word_ == nullptr) {
            const Origin sampler = origin_of(pair_->at(1));
            word_ = sampler.index != nullptr
                        ? sampler.index
                        : arguments_.sampler(builder_, parameters_.at(sampler.variable).position, false);
        }
        return builder_.compare_constant(spv::OpINotEqual, builder_.apply(spv::OpBitwiseAnd, word_, bits), 0);
    }

    /// From here on the sampler takes the nearest texel of the nearest level.
    void start_comparing() {
        Origin sampler = origin_of(pair_->at(1));
        if (sampler.index == nullptr) {
            word_ = arguments_.sampler(builder_, parameters_.at(sampler.variable).position, true);
            return;
        }
        word_ = sampler.index;
        sampler.index = builder_.apply_constant(spv::OpBitwiseAnd, word_, ~filter_bits);
        pair_ = builder_.emit(spv::OpSampledImage, pair_->type(),
                              {pair_->at(0), load_image(builder_, pair_->at(1)->type(), sampler)});
    }

    /// The texels along each axis but that of the layers. `whole` is a float.
    Values size_of_level(Value whole) {
        const std::uint32_t axes = is_cube(type_) ? 2 : axes_of(type_);
        Value level =
            bits_of(whole) == 0 ? module_.constant(0) : builder_.emit(spv::OpConvertFToU, module_.u32(), {whole});
        Values size = builder_.split(builder_.emit(spv::OpImageQuerySizeLod,
                                                   module_.vector(module_.u32(), axes + (is_layered(type_) ? 1 : 0)),
                                                   {pair_->at(0), level}));
        size.resize(axes);
        for (Value& length : size) {
            length = builder_.emit(spv::OpConvertUToF, float_, {length});
        }
        return size;
    }

    /// Where a direction meets the cube.
    struct Face {
        Value is_x;
        Value is_z;
        /// The direction's longest component, with its sign.
        Value major;

        /// The two other components of a vector, and the one along the major axis.
        Values parts_of(Builder& builder, const Values& vector) const {
            return {builder.select(is_x, vector[1], vector[0]), builder.select(is_z, vector[1], vector[2]),
                    builder.select(is_z, vector[2], builder.select(is_x, vector[0], vector[1]))};
        }
    };

    Face face() {
        const auto length = [&](std::size_t axis) { return builder_.call(GLSLstd450FAbs, {at_[axis]}); };
        Face found{};
        found.is_z = builder_.compare(spv::OpFOrdGreaterThanEqual, length(2), larger(length(0), length(1)));
        found.is_x = builder_.compare(spv::OpFOrdGreaterThan, length(0), larger(length(1), length(2)));
        found.major = found.parts_of(builder_, at_)[2];
        return found;
    }

    Value level() {
        Value chosen = options_.level;
        if (chosen == nullptr) {
            const Values size = size_of_level(real(0));
            Value longest = real(1);
            for (Value gradient : options_.gradients) {
                Values steps = is_cube(type_) ? across_face(builder_.split(gradient)) : builder_.split(gradient);
                Value square = real(0);
                for (std::size_t axis = 0; axis < size.size(); ++axis) {
                    Value texels = multiply(steps[axis], size[axis]);
                    square = add(square, multiply(texels, texels));
                }
                longest = larger(longest, square);
            }
            chosen = multiply(builder_.call(GLSLstd450Log2, {longest}), real(0.5));
        }
        return options_.least_level != nullptr ? larger(chosen, options_.least_level) : chosen;
    }

    /// A change of the direction, as a change of the coordinates from 0 to 1 on its face.
    Values across_face(const Values& change) {
        const Face on = face();
        const Values at = on.parts_of(builder_, at_);
        Values steps = on.parts_of(builder_, change);
        for (const std::size_t axis : {0U, 1U}) {
            steps[axis] =
                divide(subtract(steps[axis], divide(multiply(at[axis], steps[2]), on.major)), add(on.major, on.major));
        }
        return steps;
    }

    /// Blends the results of one or two whole levels, as the sampler says.
    Value across_levels(const std::function<Value(Value)>& of_level) {
        Value wanted = level();
        if (bits_of(wanted) == 0) {
            return of_level(wanted);
        }
        Value levels = builder_.emit(spv::OpConvertUToF, float_,
                                     {builder_.emit(spv::OpImageQueryLevels, module_.u32(), {pair_->at(0)})});
        wanted = larger(builder_.call(GLSLstd450NMin, {larger(wanted, real(0)), subtract(levels, real(1))}), real(0));
        Value nearest = larger(builder_.call(GLSLstd450Ceil, {subtract(wanted, real(0.5))}), real(0));
        wanted = builder_.select(has_bits(module_.constant(linear_levels_bit)), wanted, nearest);
        Value low = floor(wanted);
        Value first = of_level(low);
        return builder_.choose(
            builder_.compare(spv::OpFOrdGreaterThan, wanted, low),
            [&] { return Values{mix(first, of_level(add(low, real(1))), subtract(wanted, low))}; },
            [&] { return Values{first}; })[0];
    }

    Value sample_at(const Values& at, Value level, Type result) {
        return builder_.emit(spv::OpImageSampleExplicitLod, result,
                             {pair_, join(at), spv::ImageOperandsLodMask, level});
    }

    /// The four texels around a corner, which is given as the first texel's coordinates.
    Value gather_at(const Values& first, const Values& size, Value component, Type result) {
        Values at = at_;
        for (const std::size_t axis : {0U, 1U}) {
            at[axis] = divide(add(first[axis], real(1)), size[axis]);
        }
        return builder_.emit(spv::OpImageGather, result, {pair_, join(at), component});
    }

    Value gather_component(Value component, Type result) {
        if (is_cube(type_)) {
            return builder_.emit(spv::OpImageGather, result, {pair_, join(at_), component});
        }
        const Values size = size_of_level(real(0));
        const auto with = [&](Value offset) {
            Values first;
            for (const std::uint32_t axis : {0U, 1U}) {
                // Texture hardware rounds a position to 1/256 of a texel, and shaders rely on that at a texel's centre.
                Value position = add(multiply(at_[axis], size[axis]), real((1.0 / 512) - 0.5));
                first.push_back(add(floor(position), offset_along(offset, axis)));
            }
            return gather_at(first, size, component, result);
        };
        if (options_.offsets == nullptr) {
            return with(options_.offset);
        }
        Values texels = builder_.split(options_.offsets);
        for (Value& each : texels) {
            each = builder_.extract(with(each), 3);
        }
        return builder_.join(result, texels);
    }

    Value compare(Value texel) {
        Value reference = operation_.at(2);
        const auto bit = [&](std::uint32_t position) { return module_.constant(1U << (compare_shift + position)); };
        Value outcome =
            builder_.select(builder_.compare(spv::OpFOrdLessThan, reference, texel), bit(0),
                            builder_.select(builder_.compare(spv::OpFOrdEqual, reference, texel), bit(1), bit(2)));
        return builder_.select(has_bits(outcome), real(1), real(0));
    }

    /// The coordinates of a point of the image or of the cube's face, whose own go from 0 to 1.
    Values point_at(const Values& on_image, const Face& on) {
        Values at = at_;
        if (!is_cube(type_)) {
            std::ranges::copy(on_image, at.begin());
            return at;
        }
        const auto spread = [&](Value each) { return multiply(subtract(add(each, each), real(1)), on.major); };
        Value u = spread(on_image[0]);
        Value v = spread(on_image[1]);
        at[0] = builder_.select(on.is_x, on.major, u);
        at[1] = builder_.select(on.is_x, u, builder_.select(on.is_z, v, on.major));
        at[2] = builder_.select(on.is_z, on.major, v);
        return at;
    }

    Value filter_comparisons(Value whole) {
        const Values size = size_of_level(whole);
        const bool on_cube = is_cube(type_);
        const Face on = on_cube ? face() : Face{};
        const Values at = on_cube ? on.parts_of(builder_, at_) : at_;
        Value is_linear = has_bits(module_.constant(linear_bit));
        Values first;
        Values shares;
        for (std::uint32_t axis = 0; axis < size.size(); ++axis) {
            Value position =
                multiply(on_cube ? add(divide(at[axis], add(on.major, on.major)), real(0.5)) : at[axis], size[axis]);
            position = add(position, offset_along(on_cube ? nullptr : options_.offset, axis));
            position = builder_.select(is_linear, subtract(position, real(0.5)), floor(position));
            shares.push_back(subtract(position, first.emplace_back(floor(position))));
        }
        // The results are in the order of their coordinates, with x as the lowest bit.
        Values results;
        if (type_->literal(1) == spv::Dim2D && bits_of(whole) == 0) {
            const Values four = builder_.split(gather_at(first, size, module_.constant(0), four_floats()));
            results = {compare(four[3]), compare(four[2]), compare(four[0]), compare(four[1])};
        }
        for (std::size_t corner = results.size(); corner < std::size_t{1} << size.size(); ++corner) {
            Values centre;
            for (std::size_t axis = 0; axis < size.size(); ++axis) {
                centre.push_back(divide(add(first[axis], real((corner >> axis & 1) != 0 ? 1.5 : 0.5)), size[axis]));
            }
            results.push_back(compare(builder_.extract(sample_at(point_at(centre, on), whole, four_floats()), 0)));
        }
        for (Value share : shares) {
            for (std::size_t i = 0; i < results.size() / 2; ++i) {
                results[i] = mix(results[2 * i], results[(2 * i) + 1], share);
            }
            results.resize(results.size() / 2);
        }
        return results[0];
    }

    Builder& builder_;
    Module& module_;
    const Instruction& operation_;
    const ImageParameters& parameters_;
    Arguments& arguments_;
    Value pair_;
    Type type_;
    Type float_;
    Values at_;
    ImageOperands options_;
    /// The sampler's packed members, once they have been read.
    Value word_ = nullptr;
};

/// An offset is added to the coordinates, so that it is bounded with them.
void move_fetch(Builder& builder, Instruction& fetch) {
    const ImageOperands options = image_operands(fetch, 2);
    if (options.offset != nullptr) {
        Values at = builder.split(fetch.at(1));
        const Values offset = builder.split(options.offset);
        for (std::size_t axis = 0; axis < offset.size(); ++axis) {
            at[axis] = builder.apply(spv::OpIAdd, at[axis], offset[axis]);
        }
        fetch.operands[1] = builder.join(fetch.at(1)->type(), at);
    }
    fetch.operands = {fetch.at(0), fetch.at(1), spv::ImageOperandsLodMask,
                      options.level != nullptr ? options.level : builder.module.constant(0)};
}

}  // namespace

void expand_sampling(Module& module, const ImageParameters& parameters, Arguments& arguments) {
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        const auto start = [&] { return Sampling(builder, operation, parameters, arguments); };
        switch (operation.op) {
            case spv::OpImageFetch: move_fetch(builder, operation); return nullptr;
            case spv::OpImageSampleExplicitLod:
                if (is_integer(operation.type())) {
                    refuse(operation.location, "an integer texture cannot be sampled; use Load or Gather");
                }
                return start().sample();
            case spv::OpImageGather: return start().gather();
            case spv::OpImageDrefGather: return start().gather_comparisons();
            case spv::OpImageSampleDrefExplicitLod: return start().sample_comparisons();
            default:
                if (is_among(operation.op, spv::OpImageSampleImplicitLod, spv::OpImageSampleProjDrefExplicitLod) ||
                    operation.op == spv::OpImageQueryLod) {
                    refuse(operation.location,
                           "Sample and its level of detail are not available in a compute shader; use SampleLevel");
                }
                return nullptr;
        }
    });
}

}  // namespace ingot::ir
