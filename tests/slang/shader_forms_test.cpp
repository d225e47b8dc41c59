#include "tests/support/harness.hpp"

#include <array>

namespace ingot::test::shader_forms_test {
namespace {

ComputePipeline form(const Gpu& gpu, const std::string& entry) { return gpu.load("forms.slang", entry); }

/// Runs one group, with four words for the parameter "output".
Words output_of(const Gpu& gpu, Dispatch dispatch) {
    const Buffer output = gpu.zeros(4);
    gpu.run(dispatch.bind("output", output).groups(1));
    return read(output);
}

Result<CompiledShader> compile_for(Target target, const std::string& source) {
    return compile_shader({.source = "import ingot;\n" + source}, {target, 90});
}

SHADER_TEST("generic structs, enums, arrays and matrices are parameters") {
    CHECK(output_of(gpu, Dispatch(form(gpu, "compound"))
                             .set("pair", std::array{1U, 2U})
                             .set("mode", 1)
                             .set("list", std::array{7U, 8U, 9U})
                             .set("rows", std::array{1.F, 2.F, 3.F, 4.F, 5.F, 6.F})) == Words{2, 1, 9, 4});
}

SHADER_TEST("an enum converts like a number, and a range of the wrong numbers is refused") {
    enum class Mode : std::uint8_t { off, on };
    const std::array rows{1.F, 2.F, 3.F, 4.F, 5.F, 6.F};
    Dispatch whole(form(gpu, "compound"));
    whole.set("pair", std::array{1U, 2U}).set("mode", Mode::on).set("list", std::array{7, 8, 9});
    whole.set("rows", std::as_bytes(std::span(rows))).groups(1);
    CHECK(output_of(gpu, whole) == Words{2, 1, 9, 4});
    CHECK(output_of(gpu, Dispatch(whole).set("rows[1][0]", Mode::on)) == Words{2, 1, 9, 1});

    const auto with = [&](const char* name, const Value& value) { return Dispatch(whole).set(name, value).check(); };
    refused(with("rows", sequence(6)), ErrorCode::type_mismatch, {"\"rows\"", "32-bit integers"});
    refused(with("rows", std::array{1., 2., 3.}), ErrorCode::type_mismatch, {"\"rows\"", "64-bit floats"});
    refused(with("list", std::array{1.F, 2.F, 3.F}), ErrorCode::type_mismatch, {"\"list\"", "32-bit floats"});
}

SHADER_TEST("narrow and wide values keep their places") {
    CHECK(output_of(gpu, Dispatch(form(gpu, "widths"))
                             .set("tiny", 200)
                             .set("wide", std::int64_t{5} << 32)
                             .set("flags", std::array{false, true})
                             .set("narrow", -3)) == Words{200, 5, 1, 7});
}

SHADER_TEST("parameter blocks nest") {
    const Buffer first = gpu.buffer(Words{30});
    const Buffer second = gpu.buffer(Words{600});
    CHECK(output_of(gpu, Dispatch(form(gpu, "nested"))
                             .set("outer.own", 1)
                             .set("outer.block.offset", 2)
                             .bind("outer.block.data", first)
                             .set("outer.direct.offset", 5)
                             .bind("outer.direct.data", second)) == Words{1, 32, 605, 0});
}

SHADER_TEST("buffers pass to functions and are chosen at run time") {
    const Buffer even = gpu.buffer(Words{1, 2});
    const Buffer odd = gpu.buffer(Words{3, 4, 5});
    CHECK(output_of(gpu, Dispatch(form(gpu, "choose")).bind("even", even).bind("odd", odd)) ==
          Words{1201, 1203, 1201, 1203});
}

SHADER_TEST("interfaces, constant tables and static variables work") {
    CHECK(output_of(gpu, Dispatch(form(gpu, "dynamic"))) == Words{108, 109, 52, 59});
}

SHADER_TEST("a column-major matrix in memory is read by columns") {
    const Buffer matrix = gpu.buffer(std::vector{std::array{1.F, 2.F, 3.F, 4.F}});
    CHECK(output_of(gpu, Dispatch(form(gpu, "columns")).bind("broadcast", matrix).bind("handle", matrix)) ==
          Words{2, 3, 0, 0});
}

SHADER_TEST("a byte-addressed parameter takes atomics, loads and stores together") {
    const Buffer bytes = gpu.buffer(Words{10, 20, 30, 40, 50, 60});
    CHECK(output_of(gpu, Dispatch(form(gpu, "mixed_bytes")).bind("bytes", bytes)) == Words{20, 30, 40, 24});
    CHECK(read(bytes) == Words{7, 21, 30, 40, 8, 9});
}

TEST_CASE("parameters that a backend would get wrong are refused") {
    const std::string typed = "[ingot_compute] [numthreads(1, 1, 1)] void run(Scattered<float> output, ";
    const auto check = [&](const std::string& entry, std::string_view reason) {
        for (const Target target : {Target::spirv, Target::cuda}) {
            refused(compile_for(target, entry), ErrorCode::unsupported, {reason});
        }
    };
    check(typed + "Optional<float> x) { output[0] = x.value; }", "cannot be shared with the host");
}

SHADER_TEST("a byte-addressed parameter takes atomics of several types") {
    const Buffer bytes = gpu.buffer(Words{1, 2, 0xffffffff, 4});
    CHECK(output_of(gpu, Dispatch(form(gpu, "mixed_atomics")).bind("bytes", bytes)) == Words{1, 0, 0, 0});
    CHECK(read(bytes) == Words{2, 2, 0, 5});
}

SHADER_TEST("a column-major matrix among the values is read by columns") {
    CHECK(output_of(gpu, Dispatch(form(gpu, "column_value")).set("m", std::array{1.F, 2.F, 3.F, 4.F, 5.F, 6.F})) ==
          Words{2, 3, 6, 0});
}

}  // namespace
}  // namespace ingot::test::shader_forms_test
