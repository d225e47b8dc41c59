// The passes over constants, counters, textures and samplers, each by itself.
#include "slang/ir/images.hpp"
#include "slang/vulkan/finish.hpp"
#include "tests/slang/ir/sample.hpp"

namespace ingot::test::pass_test {
namespace {

struct ImageSample : Sample {
    Value named(const char* name, Type type) {
        Value made = variable(spv::StorageClassUniformConstant, type);
        made->name = name;
        return made;
    }
    Value fetch(Value image) {
        Value texel = builder.emit(spv::OpImageFetch, texels, {image, x});
        keep(texel);
        return texel;
    }

    Type texels = module.vector(real, 4);
    Type flat = module.make(spv::OpTypeImage, nullptr, {real, spv::Dim2D, 0, 0, 0, 1, spv::ImageFormatUnknown});
    Type combined = module.make(spv::OpTypeSampledImage, nullptr, {flat});
};

TEST_CASE_FIXTURE(Sample, "pass: a specialization constant sizes groups and arrays, and its expressions become code") {
    Value width = module.make(spv::OpSpecConstant, word, {4});
    width->decorate({spv::DecorationSpecId, {7}});
    Value twice = module.make(spv::OpSpecConstantOp, word, {spv::OpIMul, width, module.constant(2)});
    Type array = module.make(spv::OpTypeArray, nullptr, {word, twice});
    keep(module.zero(array));
    Value sum = builder.apply(spv::OpIAdd, x, twice);
    module.modes.push_back(module.make(spv::OpExecutionModeId, nullptr,
                                       {spv::ExecutionModeLocalSizeId, width, twice, module.constant(1)}));
    std::array<std::uint32_t, 3> size{0, 0, 1};
    specialize(finished(), {{7, 5}}, size);
    CHECK(size == std::array<std::uint32_t, 3>{5, 10, 1});
    CHECK(count_of(array) == 10);
    CHECK(show(sum) == "IAdd(x, IMul(5, 2))");
}

TEST_CASE_FIXTURE(Sample, "pass: an atomic on a whole buffer goes to a new resource for its counter") {
    Value items = buffer(word, 4);
    const auto count = [&] {
        return builder.emit(spv::OpAtomicIIncrement, word, {items, module.constant(1), module.constant(0)});
    };
    const std::array atomics{count(), count()};
    std::vector<Resource> resources =
        number_resources(finished(), [](const Instruction&, Type) { return std::vector<Resource>{{.source = 3}}; });
    bind_counters(module, resources, [](std::uint32_t position) { return position + 10; });
    REQUIRE(resources.size() == 2);
    CHECK(resources[1].source == 13);
    CHECK(show(atomics[1]->at(0)) == "AccessChain(Variable(), 1, 0, 0)");
}

TEST_CASE_FIXTURE(ImageSample, "pass: an array of combined samplers becomes a choice of textures and one of samplers") {
    Value both = named("both", module.make(spv::OpTypeArray, nullptr, {combined, module.constant(2)}));
    Value texel =
        builder.emit(spv::OpImageGather, texels, {load_image(builder, combined, {both, x}), y, module.constant(0)});
    keep(texel);
    const ImageParameters parameters =
        split_images(finished(), [](const Instruction&) { return std::vector<ImageParameter>{{0}, {1}}; });
    CHECK(parameters.size() == 4);
    CHECK(show(texel->at(0)) ==
          "SampledImage(Select(IEqual(x, 0), Load(both), Load(both)), Select(IEqual(x, 0), Load(both.sampler), "
          "Load(both.sampler)))");
}

TEST_CASE_FIXTURE(ImageSample, "pass: a load through a pointer to a texel's channel becomes a read of the texel") {
    Type half = module.real(16);
    Value place = builder.emit(spv::OpImageTexelPointer, module.pointer(spv::StorageClassImage, module.vector(half, 2)),
                               {named("image", flat), x, module.constant(0)});
    Value channel =
        builder.emit(spv::OpLoad, half,
                     {builder.emit(spv::OpAccessChain, module.pointer(spv::StorageClassImage, half), {place, y})});
    repair_texels(finished());
    CHECK(show(channel) == "VectorExtractDynamic(FConvert(ImageRead(Load(image), x)), y)");
}

TEST_CASE_FIXTURE(ImageSample, "pass: an index into a table becomes a bounded load of a handle") {
    Value table = named("table", module.make(spv::OpTypeRuntimeArray, nullptr, {flat}));
    Value texel = fetch(load_image(builder, flat, {table, y}));
    ImageParameters parameters{{table, {2, true}}};
    lower_tables(finished(), parameters, lowering);
    CHECK(parameters.empty());
    CHECK(origin_of(texel->at(0)).index->op == spv::OpPhi);
    CHECK(arguments.finish().buffers.at(0).parameter == 2);
}

TEST_CASE_FIXTURE(ImageSample, "pass: a typed buffer's element is loaded by address, in one piece") {
    Type type = module.make(spv::OpTypeImage, nullptr, {real, spv::DimBuffer, 0, 0, 0, 1, spv::ImageFormatUnknown});
    Value colours = named("colours", type);
    fetch(load_image(builder, type, {colours}));
    lower_typed_buffers(finished(), {{colours, {0, false, 4, 8, ChannelType::unorm}}}, lowering);
    CHECK(all(spv::OpImageFetch).empty());
    CHECK(all(spv::OpConvertUToPtr).size() == 1);
    CHECK(arguments.finish().buffers.at(0).size_unit == 4);
}

TEST_CASE_FIXTURE(ImageSample,
                  "pass: a comparison at the first level is one gather, with a sampler that the code reads") {
    Type sampler_type = module.shared(spv::OpTypeSampler, nullptr, {});
    Value sampler = named("sampler", sampler_type);
    Value pair = builder.emit(
        spv::OpSampledImage, combined,
        {load_image(builder, flat, {named("depths", flat)}), load_image(builder, sampler_type, {sampler})});
    keep(builder.emit(spv::OpImageSampleDrefExplicitLod, real,
                      {pair, unknown("at", module.vector(real, 2)), unknown("reference", real),
                       spv::ImageOperandsLodMask, module.zero(real)}));
    expand_sampling(finished(), {{sampler, {5}}}, arguments);
    CHECK(all(spv::OpImageGather).size() == 1);
    CHECK(all(spv::OpImageSampleDrefExplicitLod).empty());
    const ArgumentLayout::SamplerWord read = arguments.finish().sampler_words.at(0);
    CHECK((read.parameter == 5 && read.compares));
}

TEST_CASE_FIXTURE(Sample, "pass: a texel's store is guarded, and its image loses its format") {
    Type type = module.make(spv::OpTypeImage, nullptr, {real, spv::Dim2D, 0, 0, 0, 2, spv::ImageFormatRgba8});
    Value image = variable(spv::StorageClassUniformConstant, type);
    builder.emit(spv::OpImageWrite, nullptr,
                 {builder.emit(spv::OpLoad, type, {image}), unknown("at", module.vector(word, 2)), unknown("f", real)});
    lower_textures(finished(), {{image, {3}}}, lowering);
    CHECK(show(all(spv::OpBranchConditional).at(0)->at(0)) == "All(ULessThan(at, ImageQuerySize(Load(Variable()))))");
    CHECK(arguments.finish().images.at(0).parameter == 3);
    declare_capabilities(module);
    CHECK(module.capabilities.contains(spv::CapabilityStorageImageWriteWithoutFormat));
    declare_formats(module, std::array<std::uint32_t, 1>{spv::ImageFormatR8});
    CHECK(!module.capabilities.contains(spv::CapabilityStorageImageWriteWithoutFormat));
}

TEST_CASE_FIXTURE(Sample, "pass: a choice between two textures becomes a branch over their uses") {
    Type type = module.make(spv::OpTypeImage, nullptr, {real, spv::Dim2D, 0, 0, 0, 1, spv::ImageFormatUnknown});
    Values images;
    for (const char* name : {"a", "b"}) {
        Value image = variable(spv::StorageClassUniformConstant, type);
        image->name = name;
        images.push_back(builder.emit(spv::OpLoad, type, {image}));
    }
    Value texel = builder.emit(spv::OpImageFetch, real,
                               {builder.select(unknown("c", module.boolean()), images[0], images[1]), x});
    keep(texel);
    branch_on_textures(finished());
    CHECK(show(texel) == "Phi(ImageFetch(Load(a), x), block, ImageFetch(Load(b), x), block)");
    REQUIRE(all(spv::OpSelect).size() == 1);
    CHECK(show(all(spv::OpSelect)[0]) == "Select(c, CompositeConstruct(0, 0), CompositeConstruct(1, 0))");
}

}  // namespace
}  // namespace ingot::test::pass_test
