// Operations on textures, as calls of shaders/cuda/textures.cuh. An image is its 64-bit word, and so is a sampler.
#include "slang/cuda/code.hpp"
#include "slang/ir/images.hpp"

namespace ingot::cuda_code {
namespace {

Type image_type(Value image) {
    Type type = image->type();
    return type->op == spv::OpTypeSampledImage ? type->at(0) : type->op == spv::OpTypePointer ? pointee_of(type) : type;
}

/// A 1D texture is a 2D one of one row, and a cube is six layers.
const char* kind_of(Value image) {
    Type type = image_type(image);
    return is_layered(type) || is_cube(type) ? "ingot_layered" : axes_of(type) == 3 ? "ingot_volume" : "ingot_flat";
}

std::string texture(Code& code, Value image) {
    code.headers.insert({Header::narrow_floats, Header::texels, Header::textures});
    const Term& term = code.term(image);
    return fmt::format("IngotTexture{{{}}}", (term.parts.empty() ? term : term.parts[0]).text);
}

std::string sampler(Code& code, Value pair) { return code.term(pair).parts.at(1).text; }

/// Has the kernel test at its start whether the pair samples directly. That cannot be done for a pair that is indexed.
bool test_at_start(Code& code, Value pair) {
    if (origin_of(pair->at(0)).index != nullptr || origin_of(pair->at(1)).index != nullptr) {
        return false;
    }
    code.direct_samplings.insert(
        fmt::format("ingot_samples_directly<{}>({}, {})", kind_of(pair), texture(code, pair), sampler(code, pair)));
    return true;
}

/// Three coordinates, or for a cube four. A layer is the last.
std::vector<std::string> coordinates(Code& code, const Instruction& operation) {
    Type image = image_type(operation.at(0));
    std::vector<std::string> at = code.elements(operation.at(1));
    at.resize(axes_of(image) + (is_layered(image) ? 1 : 0));
    for (std::string& each : at) {
        each = code.widen(operation.at(1)->type(), each);
    }
    if (axes_of(image) == 1) {
        at.insert(at.begin() + 1, is_float(operation.at(1)->type()) ? "0.5f" : "0");
    }
    at.resize(is_cube(image) ? 4 : 3, "0");
    return at;
}

std::string coordinate_list(Code& code, const Instruction& operation) {
    return fmt::format("{}", fmt::join(coordinates(code, operation), ", "));
}

Term from_texel(Code& code, Type type, const std::string& call) {
    const std::string texel = code.declare("float4");
    code.line("{} = {};", texel, call);
    std::vector<std::string> channels;
    for (const char channel : std::string_view("xyzw")) {
        const std::string value = fmt::format("{}.{}", texel, channel);
        channels.push_back(is_integer(type) ? fmt::format("__float_as_uint({})", value) : code.narrow(type, value));
    }
    return code.compute(type, channels);
}

/// Surfaces have no coherent accesses, so a fence stands in: before a load, and after a store.
void fence_if_coherent(Code& code, const Instruction& access) {
    const Instruction& variable = *origin_of(access.at(0)).variable;
    if (variable.decoration(spv::DecorationCoherent) || variable.decoration(spv::DecorationVolatile)) {
        code.line("__threadfence();");
    }
}

void write(Code& code, const Instruction& operation) {
    Type type = operation.at(2)->type();
    std::vector<std::string> channels = code.elements(operation.at(2));
    for (std::string& each : channels) {
        each = is_integer(type) ? fmt::format("__uint_as_float({})", each) : code.widen(type, each);
    }
    code.line("ingot_store_image<{}>({}, {}, {{{}}});", kind_of(operation.at(0)), texture(code, operation.at(0)),
              coordinate_list(code, operation), fmt::join(channels, ", "));
    fence_if_coherent(code, operation);
}

/// The passes ask only about the first level.
Term size(Code& code, const Instruction& operation) {
    Type image = image_type(operation.at(0));
    const std::string own = texture(code, operation.at(0));
    std::vector<std::string> lengths(is_cube(image) ? 2 : axes_of(image));
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
        lengths[axis] = fmt::format("{}.length({}, 0)", own, axis);
    }
    lengths.push_back(fmt::format("{}.layers() / {}", own, is_cube(image) ? 6 : 1));
    return code.compute(operation.type(), lengths);
}

Term sample(Code& code, const Instruction& operation) {
    Value pair = operation.at(0);
    const bool gathers = operation.op == spv::OpImageGather;
    const char* verb = gathers ? "gather" : "sample";
    const std::string arguments =
        fmt::format("{}, {}, {{{}}}, {}", texture(code, pair), sampler(code, pair), coordinate_list(code, operation),
                    code.text(operation.at(gathers ? 2 : 3)));
    if (is_cube(image_type(pair))) {
        code.headers.insert(Header::cubes);
        return from_texel(code, operation.type(), fmt::format("ingot_{}_cube({})", verb, arguments));
    }
    return from_texel(code, operation.type(),
                      !gathers && test_at_start(code, pair)
                          ? fmt::format("ingot_sample_tested<{}>({}, direct)", kind_of(pair), arguments)
                          : fmt::format("ingot_{}<{}>({})", verb, kind_of(pair), arguments));
}

/// The name and type of PTX's reduction, or null.
const char* reduction_of(spv::Op op) {
    switch (op) {
        case spv::OpAtomicIIncrement:
        case spv::OpAtomicIDecrement:
        case spv::OpAtomicISub:
        case spv::OpAtomicIAdd: return "add.{}.u32";
        case spv::OpAtomicUMin: return "min.{}.u32";
        case spv::OpAtomicUMax: return "max.{}.u32";
        case spv::OpAtomicSMin: return "min.{}.s32";
        case spv::OpAtomicSMax: return "max.{}.s32";
        case spv::OpAtomicAnd: return "and.{}.b32";
        case spv::OpAtomicOr: return "or.{}.b32";
        default: return nullptr;
    }
}

}  // namespace

Term translate_texel_atomic(Code& code, const Instruction& operation, bool is_used) {
    const Instruction& texel = *operation.at(0);
    Type image = image_type(texel.at(0));
    const char* reduction = reduction_of(operation.op);
    if (is_used || reduction == nullptr || is_layered(image)) {
        ir::refuse(
            operation.location,
            "on CUDA, an atomic on a texel must be an integer add, min, max, and or or, whose result is unused, in a "
            "texture that has no layers; use a buffer for any other");
    }
    const std::string value = operation.op == spv::OpAtomicIIncrement   ? "1"
                              : operation.op == spv::OpAtomicIDecrement ? "~0U"
                              : operation.op == spv::OpAtomicISub       ? "0 - " + code.text(operation.at(3))
                                                                        : code.text(operation.at(3));
    const bool is_volume = axes_of(image) == 3;
    const std::vector<std::string> at = coordinates(code, texel);
    code.line(
        R"(asm volatile("sured.b.{}.zero [%0, {{%1, %2{}}}], %4;" :: "l"({}.surface()), "r"(u32(4 * {})), "r"(u32({})), "r"(u32({})), "r"(u32({})) : "memory");)",
        fmt::format(fmt::runtime(reduction), is_volume ? "3d" : "2d"), is_volume ? ", %3, %3" : "",
        texture(code, texel.at(0)), at[0], at[1], at[2], value);
    return code.compute(operation.type(), {"0"});
}

std::optional<Term> translate_texture(Code& code, const Instruction& operation) {
    const auto read = [&](const char* function, const std::string& rest) {
        return from_texel(code, operation.type(),
                          fmt::format("{}<{}>({}, {}{})", function, kind_of(operation.at(0)),
                                      texture(code, operation.at(0)), coordinate_list(code, operation), rest));
    };
    switch (operation.op) {
        case spv::OpSampledImage: return Term{.parts = {code.term(operation.at(0)), code.term(operation.at(1))}};
        case spv::OpImageSampleExplicitLod:
        case spv::OpImageGather: return sample(code, operation);
        case spv::OpImageFetch: return read("ingot_load_texel", ", " + code.text(operation.at(3)));
        case spv::OpImageRead: fence_if_coherent(code, operation); return read("ingot_load_image", "");
        case spv::OpImageWrite: write(code, operation); return Term();
        case spv::OpImageQuerySize:
        case spv::OpImageQuerySizeLod: return size(code, operation);
        case spv::OpImageQueryLevels:
            return code.compute(operation.type(), {texture(code, operation.at(0)) + ".levels()"});
        case spv::OpImageTexelPointer: return Term();
        default: return std::nullopt;
    }
}

}  // namespace ingot::cuda_code
