// Each pass by itself, on a module that is built by hand.
#include "slang/cuda/lanes.hpp"
#include "slang/cuda/wait.hpp"
#include "slang/ir/ranges.hpp"
#include "slang/vulkan/finish.hpp"
#include "tests/slang/ir/sample.hpp"

#include <algorithm>

namespace ingot::test::pass_test {
namespace {

TEST_CASE_FIXTURE(Sample, "pass: repair gives an operation the instruction for its type and width") {
    Value mad = builder.call(GLSLstd450Fma, {x, y, x});
    Value sum = builder.apply(spv::OpIAdd, unknown("f", real), unknown("g", real));
    Value count = builder.emit(spv::OpBitCount, word, {unknown("b", module.integer(8))});
    repair(finished());
    CHECK(show(mad) == "IAdd(IMul(x, y), x)");
    CHECK(show(sum) == "FAdd(f, g)");
    CHECK(show(count) == "BitCount(UConvert(b))");
}

TEST_CASE_FIXTURE(Sample, "pass: a break that leads to the end of nothing gets a switch") {
    const std::array blocks{label(), label(), label()};
    branch(unknown("c", module.boolean()), blocks[0], blocks[1], blocks[1]);
    for (Block block : std::span(blocks).first(2)) {
        builder.start(block);
        jump(blocks[2]);
    }
    builder.start(blocks[2]);
    repair_control_flow(finished());
    REQUIRE(all(spv::OpSwitch).size() == 1);
    CHECK(successors_of(blocks[0]) == merge_of(blocks_of(function)[0])->values());
}

TEST_CASE_FIXTURE(Sample, "pass: meanings close shifts, division and minima") {
    Value shift = builder.apply(spv::OpShiftLeftLogical, x, y);
    Value quotient = builder.apply(spv::OpUDiv, x, y);
    Value by_constant = builder.apply_constant(spv::OpSRem, x, 3);
    Value least = builder.call(GLSLstd450FMin, {unknown("f", real), unknown("g", real)});
    fix_meanings(finished());
    CHECK(show(shift) == "ShiftLeftLogical(x, BitwiseAnd(y, 31))");
    CHECK(show(quotient) == "UDiv(x, Select(IEqual(y, 0), 1, y))");
    CHECK(show(by_constant) == "ISub(x, IMul(SDiv(x, 3), 3))");
    CHECK(show(least) == "NMin(f, g)");
}

TEST_CASE_FIXTURE(Sample, "pass: a dot product becomes a chain, of which only lone products fuse") {
    const Values in{unknown("a", real), unknown("b", real), unknown("c", real)};
    Type pair = module.vector(real, 2);
    Value dot =
        builder.emit(spv::OpDot, real, {builder.join(pair, {in[0], in[1]}), builder.join(pair, {in[2], in[2]})});
    Value product = builder.apply(spv::OpFMul, in[0], in[1]);
    Value shared_product = builder.apply(spv::OpFMul, in[1], in[1]);
    Value difference = builder.apply(spv::OpFSub, in[2], product);
    Value sum = builder.apply(spv::OpFAdd, in[2], shared_product);
    keep(shared_product);
    expand_composites(finished(), FloatMode::standard);
    CHECK(show(dot) == "FAdd(FMul(a, c), FMul(b, c))");
    fuse_multiply_adds(module);
    CHECK(show(dot) == "Fma(b, c, FMul(a, c))");
    CHECK(show(difference) == "Fma(FNegate(a), b, c)");
    CHECK(show(sum) == "FAdd(c, FMul(b, b))");
    forbid_contraction(module);
    CHECK(current(dot)->decoration(spv::DecorationNoContraction));
    CHECK(sum->decoration(spv::DecorationNoContraction));
}

TEST_CASE_FIXTURE(Sample, "pass: a rotation becomes a shuffle, and needs no extension") {
    module.capabilities.insert(spv::CapabilityGroupNonUniformRotateKHR);
    Value rotated = builder.emit(spv::OpGroupNonUniformRotateKHR, word, {module.constant(spv::ScopeSubgroup), x, y});
    expand_waves(finished());
    CHECK(current(rotated)->op == spv::OpGroupNonUniformShuffle);
    CHECK(module.capabilities == std::set{spv::CapabilityGroupNonUniformShuffle});
}

TEST_CASE_FIXTURE(Sample, "pass: all lanes run a branch that has only arithmetic and a reduction") {
    Block side = label();
    Block join = label();
    Block header = builder.block();
    branch(unknown("c", module.boolean()), join, side, join);
    builder.start(side);
    Value least = builder.emit(spv::OpGroupNonUniformUMin, word,
                               {module.constant(spv::ScopeSubgroup), spv::GroupOperationReduce, x});
    std::string expected = "Select(c, y, GroupNonUniformUMin(3, Select(c, 4294967295, x)))";
    SUBCASE("but not one that stores") {
        keep(least);
        expected = "Phi(y, block, GroupNonUniformUMin(3, x), block)";
    }
    SUBCASE("and nothing else") {}
    jump(join);
    builder.start(join);
    Value result = builder.emit(spv::OpPhi, word, {y, header, least, side});
    flatten_wave_branches(finished());
    CHECK(show(result) == expected);
}

TEST_CASE_FIXTURE(Sample, "pass: integer vectors are compared by elements") {
    Type pair = module.vector(word, 2);
    Value equal = builder.compare(spv::OpIEqual, unknown("v", pair), module.constant(pair, 7));
    Value sum = builder.apply(spv::OpIAdd, unknown("v", pair), unknown("w", pair));
    split_vectors(finished());
    CHECK(current(equal)->op == spv::OpCompositeConstruct);
    CHECK(all(spv::OpIEqual).size() == 2);
    CHECK(show(sum) == "IAdd(v, w)");
}

TEST_CASE_FIXTURE(Sample, "analysis: an integer's range is known until an operation may wrap") {
    const auto bounds = [](Value value) { return std::pair(range_of(value).lowest, range_of(value).highest); };
    const auto anything = bounds(x);
    Value run = builder.apply_constant(spv::OpIMul, builder.call(GLSLstd450UMin, {x, module.constant(14)}), 17);
    CHECK(bounds(builder.apply_constant(spv::OpIAdd, run, 16)) == decltype(anything){16, 254});
    CHECK(bounds(builder.apply(spv::OpISub, module.constant(255), run)) == decltype(anything){17, 255});
    CHECK(bounds(builder.apply_constant(spv::OpUMod, x, 10)) == decltype(anything){0, 9});
    CHECK(bounds(builder.apply(spv::OpUMod, run, y)) == anything);
    CHECK(bounds(builder.apply_constant(spv::OpISub, run, 1)) == anything);
    CHECK(bounds(builder.apply_constant(spv::OpIMul, run, 1U << 30U)) == anything);
}

TEST_CASE_FIXTURE(Sample, "pass: an index is bounded unless it is a constant inside the array") {
    Value array =
        variable(spv::StorageClassPrivate, module.make(spv::OpTypeArray, nullptr, {word, module.constant(8)}));
    Values chains;
    for (Value index : {x, module.constant(7), module.constant(8)}) {
        chains.push_back(
            builder.emit(spv::OpAccessChain, module.pointer(spv::StorageClassPrivate, word), {array, index}));
    }
    bound_indices(finished(), lowering);
    CHECK(show(chains[0]->at(1)) == "UMin(x, 7)");
    CHECK(show(chains[1]->at(1)) == "7");
    CHECK(show(chains[2]->at(1)) == "7");
}

TEST_CASE_FIXTURE(Sample, "pass: buffers become numbers, with those first that are chosen at run time") {
    Value fixed = buffer(word, 4);
    Value one = buffer(word, 4);
    Value other = module.make(spv::OpVariable, one->type(), one->operands);
    Value first = element(fixed, {x});
    Value second = element(builder.select(unknown("c", module.boolean()), one, other), {y});
    std::uint32_t count = 0;
    const std::vector<Resource> resources = number_resources(
        finished(), [&](const Instruction&, Type) { return std::vector{Resource{.source = count++}}; });
    CHECK(show(current(first)->at(1)) == "2");
    CHECK(show(current(second)->at(1)) == "Select(c, 0, 1)");
    CHECK((resources[1].is_selectable && !resources[2].is_selectable));
}

TEST_CASE_FIXTURE(Sample, "pass: neighbouring accesses join as far as alignment allows, but never across a store") {
    std::uint32_t alignment = 16;
    std::vector<std::uint32_t> expected{16, 4};
    SUBCASE("aligned to 16") {}
    SUBCASE("aligned to 8") {
        alignment = 8;
        expected = {8, 8, 4};
    }
    Value items = buffer(module.vector(word, 4), 16);
    for (const std::uint32_t i : {3U, 0U, 2U, 1U}) {
        keep(builder.emit(spv::OpLoad, word, {element(items, {x, module.constant(i)})}));
    }
    builder.emit(spv::OpStore, nullptr, {element(items, {y, module.constant(0)}), x});
    keep(builder.emit(spv::OpLoad, word, {element(items, {x, module.constant(0)})}));
    const std::vector<Resource> resources = number_resources(finished(), [&](const Instruction&, Type) {
        return std::vector{Resource{.size = 16, .alignment = alignment}};
    });
    lower_memory(module, resources, lowering);
    std::vector<std::uint32_t> sizes;
    for (Value load : all(spv::OpLoad)) {
        sizes.insert(sizes.end(), load->operands.size() == 3 ? 1 : 0, load->operands.back().literal);
    }
    CHECK(sizes == expected);
    CHECK(all(spv::OpULessThan).size() == 3);
    CHECK(arguments.finish().blocks.at(0).size == 16);
}

TEST_CASE_FIXTURE(Sample,
                  "pass: the addresses of the first loads go before the wait, but no load and nothing from one") {
    Value items = buffer(word, 4);
    const auto load = [&](Value index) { return builder.emit(spv::OpLoad, word, {element(items, {index})}); };
    Value first = load(x);
    Value second = load(builder.apply(spv::OpBitwiseXor, x, y));
    keep(load(builder.apply(spv::OpBitwiseOr, first, second)));
    const std::vector<Resource> resources = number_resources(
        finished(), [&](const Instruction&, Type) { return std::vector{Resource{.size = 4, .alignment = 4}}; });
    lower_memory(module, resources, lowering);
    cuda_code::place_wait(module);

    const Values& start = blocks_of(function).front()->children;
    const auto wait = std::ranges::find(start, cuda_code::wait_operation, &Instruction::op);
    REQUIRE(wait != start.end());
    const auto is_early = [&](Value each) { return std::find(start.begin(), wait, each) != wait; };
    std::vector<bool> early_addresses;
    for (Value each : all(spv::OpLoad)) {
        if (each->at(0)->op == spv::OpConvertUToPtr) {
            CHECK(!is_early(each));
            early_addresses.push_back(is_early(each->at(0)->at(0)));
        }
    }
    CHECK(early_addresses == std::vector{true, true, false});
    CHECK((*wait)->operands.size() == 4);
    CHECK(std::ranges::all_of((*wait)->values(), is_early));
}

TEST_CASE_FIXTURE(Sample, "pass: a remainder of halves is taken in floats, with fused products") {
    Type half = module.real(16);
    Value rest = builder.apply(spv::OpFRem, unknown("a", half), unknown("b", half));
    vulkan_code::expand_remainders(finished());
    CHECK(show(rest).starts_with("FConvert(Select(FOrdLessThan(FAbs(FConvert(a)), FAbs(FConvert(b))), FConvert(a), "));
    CHECK(contains(show(rest), "Fma(FNegate(Floor(FDiv(FAbs(FConvert(a)), FAbs(FConvert(b)))))"));
    CHECK(current(rest)->type() == half);
    CHECK(all(spv::OpFRem).empty());
}

TEST_CASE_FIXTURE(Sample, "pass: a product with -1 and a difference from zero are negations") {
    Type pair = module.vector(word, 2);
    Value factors = module.shared(spv::OpConstantComposite, pair, {module.constant(3), module.constant(UINT32_MAX)});
    Value product = builder.apply_constant(spv::OpIMul, x, UINT32_MAX);
    Value products = builder.apply(spv::OpIMul, factors, unknown("v", pair));
    Value difference = builder.apply(spv::OpISub, module.constant(0), x);
    Value other = builder.apply_constant(spv::OpIMul, x, 0xffff);
    expose_negations(finished());
    CHECK(show(product) == "SNegate(x)");
    CHECK(show(products) == "CompositeConstruct(IMul(CompositeExtract(v), 3), SNegate(CompositeExtract(v)))");
    CHECK(show(difference) == "SNegate(x)");
    CHECK(show(other) == "IMul(x, 65535)");
}

TEST_CASE_FIXTURE(Sample, "pass: only the forms that a driver misreads get a hidden zero") {
    module.input(spv::BuiltInWorkgroupId, module.vector(word, 3))->name = "group";
    module.input(spv::BuiltInNumWorkgroups, module.vector(word, 3))->name = "groups";
    const std::string zero =
        "Select(IEqual(CompositeExtract(Load(group)), CompositeExtract(Load(groups))), CompositeExtract(Load(group)), "
        "0)";
    Value negated = builder.apply(spv::OpSNegate, x);
    Value size = builder.call(GLSLstd450SAbs, {x});
    Value bit = builder.apply_constant(spv::OpBitwiseAnd, x, 1);
    Value bits = builder.apply_constant(spv::OpBitwiseAnd, x, 3);
    Value narrow = builder.emit(spv::OpFConvert, module.real(16), {unknown("f", real)});
    Value wide = builder.emit(spv::OpFConvert, module.real(64), {unknown("f", real)});
    vulkan_code::hide_misread_forms(finished());
    CHECK(show(negated) == "ISub(" + zero + ", x)");
    CHECK(show(size) == "SMax(x, ISub(" + zero + ", x))");
    CHECK(show(bit) == "BitwiseAnd(x, BitwiseOr(" + zero + ", 1))");
    CHECK(show(bits) == "BitwiseAnd(x, 3)");
    CHECK(contains(show(narrow), "BitwiseXor(Bitcast(CompositeConstruct(FConvert(f), FConvert(f))), " + zero));
    CHECK(show(wide) == "FConvert(f)");
}

TEST_CASE_FIXTURE(Sample, "pass: 64-bit conversions and divisions, and 16-bit minima and joins, are hidden") {
    Value f = unknown("f", real);
    Value n = unknown("n", module.u64());
    Value m = unknown("m", module.integer(16, true));
    Value wide = builder.emit(spv::OpConvertFToU, module.u64(), {f});
    Value narrow = builder.emit(spv::OpConvertFToU, word, {f});
    Value least_16 = builder.call(GLSLstd450SMin, {m, m});
    Value least_32 = builder.call(GLSLstd450UMin, {x, x});
    Value high_byte = builder.apply_constant(spv::OpShiftLeftLogical, m, 8);
    Value quotient = builder.apply(spv::OpUDiv, n, n);
    Value third = builder.apply_constant(spv::OpUDiv, n, 3);
    vulkan_code::hide_misread_forms(finished());
    CHECK(show(wide).starts_with("ShiftRightLogical(ConvertFToU(f), Select("));
    CHECK(show(narrow) == "ConvertFToU(f)");
    CHECK(show(least_16).starts_with("BitwiseXor(SMin(m, m), "));
    CHECK(show(high_byte).starts_with("BitwiseXor(ShiftLeftLogical(m, 8), "));
    CHECK(show(least_32) == "UMin(x, x)");
    CHECK(show(quotient) == "Phi(UConvert(UDiv(UConvert(n), UConvert(n))), block, UDiv(n, n), block)");
    CHECK(show(third) == "UDiv(n, 3)");
}

TEST_CASE_FIXTURE(Sample, "pass: the driver gets no sum of constants, and no load of a whole vector from a table") {
    Value tie = builder.apply(spv::OpFAdd, module.real_constant(real, -16777215), module.real_constant(real, 13.5));
    Type pair = module.vector(real, 2);
    Value table =
        variable(spv::StorageClassPrivate, module.shared(spv::OpTypeArray, nullptr, {pair, module.constant(4)}));
    Value entry = builder.emit(spv::OpAccessChain, module.pointer(spv::StorageClassPrivate, pair), {table, x});
    entry->name = "entry";
    Value loaded = builder.emit(spv::OpLoad, pair, {entry});
    vulkan_code::hide_misread_forms(finished());
    CHECK(current(tie) == module.real_constant(real, -16777202));
    CHECK(show(loaded) == "CompositeConstruct(Load(AccessChain(entry, 0)), Load(AccessChain(entry, 1)))");
}

TEST_CASE_FIXTURE(Sample, "pass: an address seems to depend on the thread") {
    module.input(spv::BuiltInLocalInvocationIndex, word)->name = "thread";
    Value pointer = builder.emit(spv::OpConvertUToPtr, module.pointer(spv::StorageClassPhysicalStorageBuffer, word),
                                 {unknown("at", module.u64())});
    vulkan_code::vary_addresses(finished());
    CHECK(show(pointer) == "ConvertUToPtr(IAdd(at, BitwiseAnd(ShiftRightLogical(at, 63), UConvert(Load(thread)))))");
}

TEST_CASE_FIXTURE(Sample, "pass: dead code goes, and with it the capabilities and float controls that it needed") {
    module.capabilities.insert(spv::CapabilityFloat64);
    builder.apply(spv::OpFNegate, unknown("d", module.real(64)));
    keep(builder.apply(spv::OpFNegate, unknown("h", module.real(16))));
    remove_dead_code(finished());
    declare_capabilities(module);
    vulkan_code::control_floats(module, {.keeps_denormals = 16, .rounds_to_nearest = 64});
    CHECK(all(spv::OpFNegate).size() == 1);
    CHECK(module.capabilities == std::set{spv::CapabilityFloat16, spv::CapabilityInt64, spv::CapabilityDenormPreserve,
                                          spv::CapabilityPhysicalStorageBufferAddresses});
}

TEST_CASE_FIXTURE(Sample, "pass: only a branch that may part lanes before a wave operation costs a ballot") {
    Value lane = builder.load_input(spv::BuiltInSubgroupLocalInvocationId, word);
    Values headers;
    for (const auto& [decides, votes] :
         {std::pair(x, true), std::pair(lane, false), std::pair(lane, true), std::pair(lane, false)}) {
        headers.push_back(builder.block());
        builder.when(builder.compare(spv::OpIEqual, decides, y), [&, has_vote = votes] {
            builder.emit(has_vote ? spv::OpGroupNonUniformElect : spv::OpCopyObject, word, {x});
        });
    }
    finished();
    const Structure structure(function);
    const cuda_code::Lanes lanes(structure);
    for (std::size_t i = 0; i < headers.size(); ++i) {
        CHECK(lanes.narrows_at(headers[i]) == (i == 2));
        CHECK(lanes.is_split(*structure.region_of(headers[i])) == (i == 2));
    }
}

TEST_CASE_FIXTURE(Sample,
                  "pass: a module is the same after it is written and read, with a type that points at itself") {
    Type node = module.make(spv::OpTypeStruct, nullptr, {word});
    Type pointer = module.pointer(spv::StorageClassPhysicalStorageBuffer, node);
    node->operands.emplace_back(pointer);
    keep(module.zero(pointer));
    keep(builder.call(GLSLstd450UMin, {module.constant(1), module.constant(2)}));
    const Words words = assemble(finished(), Lines::keep).words;
    CHECK(assemble(parse(words), Lines::keep).words == words);
}

}  // namespace
}  // namespace ingot::test::pass_test
