// Operations on textures, as calls of shaders/cuda/textures.cuh. An image is its 64-bit word, and so is a sampler.
#include "slang/cuda/code.hpp"

namespace ingot::cuda_code {
namespace {

Type image_type(Value image) {
    return image->type()->op == spv::OpTypeSampledImage ? image->type()->at(0) : image->type();
}

int axes_of(Value image) { return image_type(image)->literal(1) == spv::Dim3D ? 3 : 2; }

std::string texture(Code& code, Value image) {
    code.headers.insert({Header::narrow_floats, Header::textures});
    const Term& term = code.term(image);
    return fmt::format("IngotTexture{{{}}}", (term.parts.empty() ? term : term.parts[0]).text);
}

std::string sampler(Code& code, Value pair) { return code.term(pair).parts.at(1).text; }

/// The expression that says whether the kernel has found, at its start, that the pair samples directly.
std::string directness(Code& code, Value pair) {
    const auto is_bound = [](Value part) { return part->op == spv::OpLoad && part->at(0)->op == spv::OpVariable; };
    if (pair->op != spv::OpSampledImage || !is_bound(pair->at(0)) || !is_bound(pair->at(1))) {
        return "false";
    }
    code.direct_samplings.insert(
        fmt::format("ingot_samples_directly<{}>({}, {})", axes_of(pair), texture(code, pair), sampler(code, pair)));
    return "direct";
}

std::vector<std::string> coordinates(Code& code, const Instruction& operation) {
    std::vector<std::string> at = code.elements(operation.at(1));
    for (std::string& each : at) {
        each = code.widen(operation.at(1)->type(), each);
    }
    at.resize(3, "0");
    return at;
}

/// The operation's level, which must be all that its image operands hold.
std::string level_of(Code& code, const Instruction& operation, const char* method) {
    const std::uint32_t harmless =
        spv::ImageOperandsSignExtendMask | spv::ImageOperandsZeroExtendMask | spv::ImageOperandsNontemporalMask;
    const std::uint32_t mask = operation.operands.size() > 2 ? operation.literal(2) & ~harmless : 0;
    if ((mask & spv::ImageOperandsGradMask) != 0) {
        ir::refuse(operation.location, "on CUDA, SampleGrad is not available; use SampleLevel");
    }
    if ((mask & ~std::uint32_t{spv::ImageOperandsLodMask}) != 0) {
        ir::refuse(operation.location,
                   fmt::format("on CUDA, this form of {} is not available; give it no offset", method));
    }
    return mask != 0 ? code.text(operation.at(3)) : "0";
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

void write(Code& code, const Instruction& operation) {
    Type type = operation.at(2)->type();
    std::vector<std::string> channels = code.elements(operation.at(2));
    for (std::string& each : channels) {
        each = is_integer(type) ? fmt::format("__uint_as_float({})", each) : code.widen(type, each);
    }
    code.line("ingot_store_image<{}>({}, {}, {{{}}});", axes_of(operation.at(0)), texture(code, operation.at(0)),
              fmt::join(coordinates(code, operation), ", "), fmt::join(channels, ", "));
}

Term size(Code& code, const Instruction& operation) {
    std::vector<std::string> lengths(3);
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
        lengths[axis] = fmt::format("{}.length({}, {})", texture(code, operation.at(0)), axis,
                                    operation.op == spv::OpImageQuerySizeLod ? code.text(operation.at(1)) : "0");
    }
    return code.compute(operation.type(), lengths);
}

}  // namespace

std::optional<Term> translate_texture(Code& code, const Instruction& operation) {
    const auto read = [&](const char* function, const std::string& rest) {
        return from_texel(
            code, operation.type(),
            fmt::format("{}<{}>({}, {})", function, axes_of(operation.at(0)), texture(code, operation.at(0)), rest));
    };
    const auto at = [&] { return fmt::format("{}", fmt::join(coordinates(code, operation), ", ")); };
    switch (operation.op) {
        case spv::OpSampledImage: return Term{.parts = {code.term(operation.at(0)), code.term(operation.at(1))}};
        case spv::OpImage: return code.term(operation.at(0)).parts.at(0);
        case spv::OpImageSampleExplicitLod:
            return read("ingot_sample",
                        fmt::format("{}, {{{}}}, {}, {}", sampler(code, operation.at(0)), at(),
                                    level_of(code, operation, "SampleLevel"), directness(code, operation.at(0))));
        case spv::OpImageFetch:
            return read("ingot_load_texel", fmt::format("{}, {}", at(), level_of(code, operation, "Load")));
        case spv::OpImageRead: return read("ingot_load_image", at());
        case spv::OpImageWrite: write(code, operation); return Term();
        case spv::OpImageQuerySize:
        case spv::OpImageQuerySizeLod: return size(code, operation);
        case spv::OpImageQueryLevels:
            return code.compute(operation.type(), {texture(code, operation.at(0)) + ".levels()"});
        case spv::OpImageSampleDrefExplicitLod:
        case spv::OpImageDrefGather: ir::refuse(operation.location, "on CUDA, comparison sampling is not available");
        case spv::OpImageGather: ir::refuse(operation.location, "on CUDA, Gather is not available; use four Loads");
        case spv::OpImageTexelPointer:
            ir::refuse(operation.location,
                       "on CUDA, a texel cannot be used atomically; store the whole texel, or use a buffer");
        default: return std::nullopt;
    }
}

}  // namespace ingot::cuda_code
