#include "tests/support/command.hpp"
#include "tests/support/entry_points.hpp"
#include "tests/support/fresh_cache.hpp"
#include "tests/support/kernels.hpp"

#include <ingot/algorithms.hpp>
#include <ingot/tensor_ops.hpp>

#include <xxhash.h>
#include <zlib.h>

#include <random>

namespace ingot::test::pack_test {
namespace {

using Environment = std::map<std::string, std::string>;

const Environment no_compilers{
    {"INGOT_SLANG_LIBRARY", "/absent"}, {"INGOT_NVRTC_LIBRARY", "/absent"}, {"INGOT_COMPILER", "/absent"}};

ShaderDesc first_pack() { return ok(read_shader(data_path("packs/version_1.ingot"))); }

/// Gives the body a first line that fits it.
ShaderDesc sealed(const std::string& body, int version = 1) {
    const XXH128_hash_t hash = XXH3_128bits(body.data(), body.size());
    return {fmt::format("\x89ingot pack {} {} {:016x}{:016x}\n{}", version, body.size(), hash.high64, hash.low64, body),
            "odd.ingot"};
}

Result<CompiledShader> open_scale(const ShaderDesc& pack, CompileTarget target = {}) {
    return compile_shader(pack, target, {.entry = "scale", .variant = "twice"});
}

GPU_TEST("pack: the first version runs from C, with no compiler") {
    Environment environment = no_compilers;
    environment["INGOT_BACKEND"] = gpu.backend->name();
    environment["ASAN_OPTIONS"] = "detect_leaks=0";  // The program leaves its objects to the end of the process.
    const CommandFolder folder;
    folder.write("first.ingot", first_pack().source);
    const CommandResult result = folder.run("first.ingot", {environment, {}, "ingot-pack-tour"});
    CHECK(result.err == "");
    CHECK(contains(result.out, "runs on " + gpu.backend->name()));
}

GPU_TEST("pack: the command packs, and runs the pack with no compiler") {
    const CommandFolder folder;
    folder.write("gain.slang", "static const float gain = GAIN;");
    folder.write("a.slang", "\xef\xbb\xbf" + Kernel{"Scattered<float> o", "o[0] = gain * o[0] + shift;",
                                                    "import gain;\r\nextern static const int shift = 1;"}
                                                 .shader()
                                                 .source);
    const std::string backend = " --backend " + gpu.backend->name();
    folder.output_of("pack a.slang -o a.ingot --depfile a.d --variant low:GAIN=2 --variant high:GAIN=10,@shift=-3" +
                     backend);
    CHECK(contains(folder.read("a.d"), "/gain.slang"));
    std::filesystem::remove(folder.path() / "gain.slang");

    const std::string run = "run a.ingot --groups 1 --bind o=4 --print o" + backend;
    CHECK(folder.output_of(run + " --variant low", {no_compilers}) == folder.output_of(run + " --variant low"));
    CHECK(contains(folder.output_of(run + " --variant low", {no_compilers}), "9"));
    CHECK(contains(folder.output_of(run + " --variant high", {no_compilers}), "37"));
    folder.check_fails(run, 1, {"a.ingot", "\"high\", \"low\""});
    folder.check_fails(run + " --variant low --checked", 1, {"--checked"});
    folder.check_fails(run + " --variant low -D GAIN=1", 1, {"variant"});
    folder.check_fails("pack a.slang -o a.ingot" + backend, 1, {"gain"});
    CHECK(folder.read("a.ingot").size() > 1000);
    folder.check_fails("pack a.ingot -o b.ingot", 1, {"already a pack"});
    folder.write("b.slang", Kernel{"uint n", ""}.shader().source);
    folder.check_fails("pack b.slang -o b.slang" + backend, 2, {"overwrite"});
    folder.check_fails("pack b.slang b.slang -o b.ingot", 1, {"twice"});
    folder.check_fails("pack b.slang -o b.ingot --arch sm_999", 1, {"sm_999"});
    folder.check_fails("run b.slang --groups 1 --bind n=1" + backend, 1, {"/absent", "b.slang"}, {no_compilers});
}

GPU_TEST("pack: checked mode, printing and reloading work from a pack") {
    const TemporaryFolder folder;
    const auto save = [&](const std::string& body) {
        const PackOptions options{.targets = {!gpu.is_cuda(), gpu.is_cuda(), {}, true}};
        ok(save_pack(ok(make_pack(std::array{Kernel{"Scattered<uint> o", body}.shader()}, options)),
                     folder.path() / "p.ingot"));
    };
    save(R"(print("was {}", o[0]); o[0] = 1;)");
    const Device device = gpu.another_device({.checked = true});
    const Buffer data = ok(device.create_buffer(Words{7}));
    const ComputePipeline pipeline = ok(device.load_pipeline(folder.path() / "p.ingot"));
    const CommandList list = CommandList().add(Dispatch(pipeline).bind("o", data).groups(1));
    ok(device.wait(ok(device.submit(list))));
    CHECK(contains(take_log().at(0), "was 7"));
    CHECK(ok(device.reload_pipelines()) == 0);
    save("o[o[0]] = 2;");
    CHECK(ok(device.reload_pipelines()) == 1);
    refused(device.wait(ok(device.submit(list))), ErrorCode::shader_fault, {"index 1"});
}

/// Returns how many nodes were fused.
std::uint64_t run_product(const Device& device, const ShaderDesc& shader, std::size_t count) {
    const Tensor keys = ok(Tensor::from(device, std::array{3.0F, 1.0F, 2.0F}, {3}));
    const Tensor sorted = ok(Tensor::zeros(device, DType::f32, {3}));
    ok(algorithms::sort(device, keys, sorted));
    const Tensor sums = ok(ops::add(sorted, keys));
    const ComputePipeline twice = ok(device.create_pipeline(shader, {.entry = "run"}));
    Scheme scheme{device};
    for (std::size_t i = 0; i < count; ++i) {
        scheme.node("twice", twice).bind("data", sums).threads(3);
    }
    ok(scheme.wait_for_fusion());
    ok(scheme.submit());
    const auto factor = static_cast<float>(1U << count);
    CHECK(ok(sums.read<float>()) == std::vector{4 * factor, 3 * factor, 5 * factor});
    return scheme.counters().fused_nodes;
}

GPU_TEST("pack: a recorded run runs again with no compiler") {
    ShaderDesc source = Kernel{"Scattered<float> data, ThreadId id", "data[id.x] *= 2;", "", 32}.shader();
    if (const std::string path = variable("INGOT_TEST_PACK"); !path.empty()) {
        const ShaderDesc pack = ok(read_shader(path));
        CHECK(ok(entry_points(pack)) == std::vector<std::string>{"shader.slang:run"});
        ok(use_pack(pack));
        source.path = "elsewhere/shader.slang";
        CHECK(run_product(gpu.device, source, 2) == 2);
        CHECK(run_product(gpu.device, pack, 2) == 2);
        CHECK(run_product(gpu.device, pack, 3) == 0);
        refused(ops::exp(ok(Tensor::zeros(gpu.device, DType::f32, {3}))), ErrorCode::unavailable,
                {"tensor/map.slang", "no pack"});
        return;
    }
    const TemporaryFolder folder;
    const PackRecorder recorder;
    CHECK(run_product(gpu.device, source, 2) == 2);
    ok(save_pack(ok(recorder.make_pack()), folder.path() / "run.ingot"));
    Environment environment = no_compilers;
    environment["INGOT_TEST_PACK"] = folder.path() / "run.ingot";
    in_own_process(environment);
}

TEST_CASE("pack: the same inputs give the same bytes, and hold no source") {
    const std::array shaders{Kernel{"Scattered<float> o", "float a_secret = o[1]; o[0] = sin(a_secret);"}.shader()};
    const PackOptions options{.targets = {.architectures = {90}}};
    const Pack first = ok(make_pack(shaders, options));
    for (const Target format : {Target::spirv, Target::ptx}) {
        const CompiledShader code = ok(compile_shader({first.bytes}, {format}));
        CHECK(!contains(text_of(code), "a_secret"));
        CHECK(code.cuda_source.size() < 64);
    }
    CHECK(ok(make_pack(shaders, options)).bytes == first.bytes);
    const FreshCache empty;
    CHECK(ok(make_pack(shaders, options)).bytes == first.bytes);
}

TEST_CASE("pack: a program is known by its constants and what it imports, but not by its folder") {
    const FreshCache cache;
    const TemporaryFolder folder;
    const std::string source = Kernel{"Scattered<float> o, ThreadId id", "o[id.x] = f(o[id.x]) * k;",
                                      "import part; [SpecializationConstant] const float k = 1;"}
                                   .shader()
                                   .source;
    const auto shader_in = [&](const std::string& name, const char* body, const ShaderOptions& options = {}) {
        std::filesystem::create_directories(folder.path() / name);
        folder.write(name + "/part.slang", fmt::format("public float f(float x) {{ return {}; }}", body));
        return ok(read_shader(folder.write(name + "/main.slang", source), options));
    };
    const auto analysis_of = [](const ShaderDesc& shader) { return ok(compile_shader(shader, {})).analysis; };
    const PackRecorder recorder;
    const std::string first = analysis_of(shader_in("a", "x + 1"));
    // Another optimization level keeps it out of the first one's entry in the cache.
    CHECK(analysis_of(shader_in("b", "x + 1", {.optimization = OptimizationLevel::none})) == first);
    CHECK(analysis_of(shader_in("a", "x + 1", {.constants = {{"k", 2.0}}})) != first);
    ok(recorder.make_pack());
    CHECK(analysis_of(shader_in("c", "x - 1")) != first);
    refused(recorder.make_pack(), ErrorCode::invalid_argument, {"main.slang", "different imports"});
}

/// A shader in a folder of its own, whose group has the width that its import gives.
ShaderDesc importer_in(const TemporaryFolder& folder, const std::string& name, int width, const char* line_end = "\n") {
    std::filesystem::create_directories(folder.path() / name / "parts");
    folder.write(name + "/parts/width.slang", fmt::format("public static const int width = {};{}", width, line_end));
    const std::string source =
        fmt::format(R"(import parts.width;{}[shader("compute")] [numthreads(width, 1, 1)] void run() {{}})", line_end);
    return ok(read_shader(folder.write(name + "/main.slang", source)));
}

TEST_CASE("pack: with no compiler, code stands in only for a source with the same imports") {
    const TemporaryFolder folder;
    if (const std::filesystem::path packs = variable("INGOT_TEST_PACK"); !packs.empty()) {
        const auto width_of = [](const ShaderDesc& shader) {
            return ok(compile_shader(shader, {})).reflection.group_size[0];
        };
        ok(use_pack(ok(read_shader(packs / "1.ingot"))));
        CHECK(width_of(importer_in(folder, "one", 1, "\r\n")) == 1);
        ShaderDesc two = importer_in(folder, "two", 2);
        refused(compile_shader(two, {}), ErrorCode::unavailable, {"another text of parts/width.slang"});
        const ShaderDesc alone{two.source, folder.path() / "main.slang"};
        CHECK(width_of(alone) == 1);
        ok(use_pack(ok(read_shader(packs / "2.ingot"))));
        CHECK(width_of(two) == 2);
        CHECK(width_of(importer_in(folder, "one", 1)) == 1);
        refused(compile_shader(alone, {}), ErrorCode::invalid_argument, {"two packs", "different imports"});
        two.source += " ";
        refused(compile_shader(two, {}), ErrorCode::unavailable, {"main.slang with this text"});
        return;
    }
    for (const int width : {1, 2}) {
        const std::array shaders{importer_in(folder, "source", width)};
        const Pack pack = ok(make_pack(shaders, {.targets = {.cuda = false}}));
        ok(save_pack(pack, folder.path() / fmt::format("{}.ingot", width)));
    }
    Environment environment = no_compilers;
    environment["INGOT_TEST_PACK"] = folder.path();
    in_own_process(environment);
}

TEST_CASE("pack: a recording is refused if it would not hold the code that ran") {
    const TemporaryFolder folder;
    const PackRecorder recorder;
    refused(recorder.make_pack(), ErrorCode::invalid_argument, {"nothing was compiled"});
    ok(compile_shader(importer_in(folder, "source", 1), {}));
    ok(compile_shader(importer_in(folder, "source", 2), {}));
    refused(recorder.make_pack(), ErrorCode::io_failed, {"width.slang", "has changed"});
    std::filesystem::remove_all(folder.path() / "source");
    refused(recorder.make_pack(), ErrorCode::io_failed, {"width.slang", "removed"});
}

GPU_TEST("pack: a recording has the text of a file that has since been edited") {
    const TemporaryFolder folder;
    const PackRecorder recorder;
    const ShaderDesc shader = importer_in(folder, "source", 4);
    ok(gpu.device.create_pipeline(shader));
    folder.write("source/main.slang", "Nonsense");
    const Pack pack = ok(recorder.make_pack());
    CHECK(ok(gpu.device.create_pipeline({pack.bytes})).reflection().group_size[0] == 4);
}

TEST_CASE("pack: a variant's settings replace the shader's, and saving replaces no shader") {
    const TemporaryFolder folder;
    const std::string source = R"([SpecializationConstant] const int height = 1;
        [shader("compute")] [numthreads(WIDTH, height, 1)] void run() {})";
    const ShaderOptions defaults{.defines = {{"WIDTH", "7"}}, .constants = {{"height", 5}}};
    std::array shaders{ok(read_shader(folder.write("main.slang", source), defaults))};
    const Pack pack = ok(
        make_pack(shaders, {{.cuda = false}, {{"plain"}, {"narrow", {{"WIDTH", "2"}}}, {"low", {}, {{"height", 3}}}}}));
    const auto size_of_variant = [&](const char* name) {
        const auto size = ok(compile_shader({pack.bytes}, {}, {.variant = name})).reflection.group_size;
        return std::pair(size[0], size[1]);
    };
    CHECK(size_of_variant("plain") == std::pair(7U, 5U));
    CHECK(size_of_variant("narrow") == std::pair(2U, 5U));
    CHECK(size_of_variant("low") == std::pair(7U, 3U));
    shaders[0].options.defines.push_back({"WIDTH", "8"});
    refused(compile_shader(shaders[0], {}), ErrorCode::invalid_argument, {"\"WIDTH\" is given twice"});

    refused(save_pack(pack, shaders[0].path), ErrorCode::invalid_argument, {"main.slang", "no pack"});
    CHECK(ok(read_shader(shaders[0].path)).source == source);
    for (const auto& path :
         {folder.write("empty.bin", ""), folder.path() / "empty.bin", folder.write("a.INGOT", "x")}) {
        ok(save_pack(pack, path));
    }
}

TEST_CASE("pack: each GPU gets code that suits it") {
    const ShaderDesc pack = first_pack();
    const auto code_for = [&](std::uint32_t architecture) {
        return text_of(ok(open_scale(pack, {Target::cubin, architecture})));
    };
    CHECK(code_for(90).starts_with("\177ELF"));
    CHECK(contains(code_for(75), ".target sm_75"));
    CHECK(contains(code_for(89), ".target sm_75"));
    CHECK(contains(code_for(120), "griddepcontrol.wait"));
    refused(open_scale(pack, {Target::cubin, 70}), ErrorCode::unsupported, {"sm_70"});
    const auto spirv_size = [&](std::uint32_t widths) {
        return ok(open_scale(pack, {.keeps_denormals = widths})).code.size();
    };
    CHECK(spirv_size(16 | 64) - spirv_size(0) == 8 + (2 * 16));
}

TEST_CASE("pack: an entry point that one backend lacks is packed for the other") {
    const Pack pack = ok(make_pack(std::array{Kernel{"Scattered<double> o", "o[0] = sin(o[0]);"}.shader()}));
    const std::vector<std::string> log = take_log();
    CHECK((log.size() == 1 && contains(log.at(0), "not packed for Vulkan")));
    ok(compile_shader({pack.bytes}, {Target::ptx}));
    refused(compile_shader({pack.bytes}, {Target::spirv}), ErrorCode::unsupported, {"Sin of a double"});
}

TEST_CASE("pack: what is stored of every test shader can be read") {
    for_each_entry_point([&](const ShaderDesc& shader, const PipelineOptions& options) {
        if (compile_shader(shader, {Target::spirv}, options)) {
            CHECK_MESSAGE(ok(compile_shader(shader, {Target::spirv}, options)).from_cache, shader.path);
        }
    });
}

TEST_CASE("pack: one that is cut short, damaged, too large or newer is refused with the cause") {
    const std::string good = first_pack().source;
    const std::string body = good.substr(good.find('\n') + 1);
    const TemporaryFolder folder;
    const auto open_file = [&](const std::string& bytes) {
        const Result<ShaderDesc> shader = read_shader(folder.write("odd.INGOT", bytes));
        return shader ? open_scale(shader.value()) : shader.error();
    };
    ok(open_file(sealed(body).source));
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{5}, std::size_t{20}, std::size_t{500}, good.size() - 1}) {
        refused(open_file(good.substr(0, size)), ErrorCode::io_failed, {"odd.INGOT", "cut short"});
    }
    for (const std::size_t at : {std::size_t{0}, std::size_t{12}, std::size_t{30}, good.size() / 2, good.size() - 1}) {
        std::string bytes = good;
        bytes[at] ^= 0x40;
        refused(open_file(bytes), ErrorCode::io_failed, {"damaged"});
    }
    refused(open_file(good + "\n"), ErrorCode::io_failed, {"damaged"});
    refused(open_scale(sealed(body, 2)), ErrorCode::unsupported, {"version 2", "up to version 1"});
    refused(open_scale(sealed(std::string(100000, '\x91'))), ErrorCode::io_failed, {"damaged"});
    refused(open_scale(sealed("\xdd\xff\xff\xff\xff")), ErrorCode::io_failed, {"damaged"});
    refused(use_pack({"void main() {}"}), ErrorCode::invalid_argument, {"not a pack"});
    std::filesystem::resize_file(folder.write("huge.ingot", good), max_pack_bytes + 1);
    refused(read_shader(folder.path() / "huge.ingot"), ErrorCode::limit_exceeded, {"huge.ingot", "limit"});
}

TEST_CASE("pack: fuzz the reader, behind checksums that fit") {
    const std::string good = first_pack().source;
    const std::string body = good.substr(good.find('\n') + 1);
    // The first program's SPIR-V follows its name and three bytes that give its length.
    const std::size_t start = body.find("\xa6shader") + 10;
    std::string program(1 << 16, '\0');
    uLongf size = program.size();
    uLong length = body.size() - start;
    REQUIRE(uncompress2(reinterpret_cast<Bytef*>(program.data()), &size, reinterpret_cast<const Bytef*>(&body[start]),
                        &length) == Z_OK);
    program.resize(size);
    const auto with_program = [&](const std::string& other) {
        std::string packed(compressBound(other.size()), '\0');
        uLongf count = packed.size();
        compress2(reinterpret_cast<Bytef*>(packed.data()), &count, reinterpret_cast<const Bytef*>(other.data()),
                  other.size(), 0);
        return body.substr(0, start - 2) + char(count >> 8) + char(count) + packed.substr(0, count) +
               body.substr(start + length);
    };
    ok(open_scale(sealed(with_program(program))));

    std::mt19937 random(1);
    const auto spoiled = [&](std::string bytes, std::size_t first, std::size_t count) {
        for (auto edits = 1 + (random() % 3); edits-- != 0;) {
            // A member's value follows its name, so a byte that is no letter is the more telling one to change.
            const std::size_t at = bytes.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", first + (random() % count));
            bytes[std::min(at, bytes.size() - 1)] = static_cast<char>(random() % 2 == 0 ? random() % 16 : random());
        }
        return bytes;
    };
    const std::size_t reflection = program.find("reflection");
    std::size_t opened = 0;
    const std::uint64_t rounds = 2000 * number_in("INGOT_FUZZ_ROUNDS", 1);
    for (std::uint64_t round = 0; round < rounds; ++round) {
        const std::string bytes = round % 4 == 0 ? spoiled(body, 0, start)
                                  : round % 4 == 1
                                      ? with_program(spoiled(program, 0, 400))
                                      : with_program(spoiled(program, reflection, program.size() - reflection));
        const Result<CompiledShader> shader = open_scale(sealed(bytes));
        if (!shader) {
            CHECK(contains(shader.error().message, "odd.ingot"));
            continue;
        }
        ++opened;
        for (const Parameter& parameter : shader->reflection.parameters) {
            const std::uint32_t whole = shader->reflection.types.at(parameter.type).size;
            shader->reflection.for_each_leaf(parameter.type, [&](const DataType& leaf, std::uint32_t offset) {
                CHECK(offset + leaf.size <= whole);
            });
        }
    }
    CHECK((opened > 0 && opened < rounds));
}

}  // namespace
}  // namespace ingot::test::pack_test
