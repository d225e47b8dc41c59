#include "tests/support/command.hpp"
#include "tests/support/entry_points.hpp"
#include "tests/support/fresh_cache.hpp"

#include <ingot/number.hpp>

#include <elf.h>
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <numeric>
#include <regex>

namespace ingot::test::compile_test {
namespace {

namespace fs = std::filesystem;

constexpr CompileTarget spirv{Target::spirv};
constexpr CompileTarget cubin{Target::cubin, 90};

std::string plain(const std::string& before, const std::string& body = "data[0] = data[1];") {
    return before + "\n[shader(\"compute\")] [numthreads(1, 1, 1)] void run(uniform RWStructuredBuffer<T> data) { " +
           body + " }";
}

/// The bytes of the instructions of a cubin's main kernel.
std::string machine_code_of(const CompiledShader& shader) {
    const std::string file = text_of(shader);
    Elf64_Ehdr header{};
    file.copy(reinterpret_cast<char*>(&header), sizeof header);
    std::vector<Elf64_Shdr> sections(header.e_shnum);
    file.copy(reinterpret_cast<char*>(sections.data()), std::span(sections).size_bytes(), header.e_shoff);
    const auto own = std::ranges::find(sections, ".text." + shader.symbol, [&](const Elf64_Shdr& section) {
        return std::string(&file.at(sections.at(header.e_shstrndx).sh_offset + section.sh_name));
    });
    REQUIRE((own != sections.end()));
    return file.substr(own->sh_offset, own->sh_size);
}

/// The listing of each piece of machine code, from one run of the disassembler, which takes most of a second to start.
std::vector<std::string> disassembled_together(const std::vector<std::string>& pieces) {
    const CommandFolder folder;
    folder.write("code", std::accumulate(pieces.begin(), pieces.end(), std::string()));
    const std::string all = folder.output_of("--binary SM90 code", {.program = data_path("nvdisasm").string()});
    std::vector<std::string> listings;
    std::size_t address = 0;
    std::size_t start = 0;
    for (const std::string& piece : pieces) {
        address += piece.size();
        const std::size_t end = all.find(fmt::format("/*{:04x}*/", address), start);
        REQUIRE((end != std::string::npos || &piece == &pieces.back()));
        listings.push_back(all.substr(start, end - start));
        start = end;
    }
    return listings;
}

std::string disassembled(const CompiledShader& shader) { return disassembled_together({machine_code_of(shader)})[0]; }

/// Where the function `ingot_prepare` starts, which is the first that a kernel calls.
std::size_t start_of_preparation(const std::string& code) {
    std::smatch call;
    REQUIRE(std::regex_search(code, call, std::regex("CALL.REL.NOINC 0x([0-9a-f]+)")));
    const std::size_t start = code.find(fmt::format("/*{:0>4}*/", call.str(1)));
    REQUIRE(start != std::string::npos);
    return start;
}

/// A kernel may start while the one before it still writes, so it must touch no memory until its wait, ACQBULK. Only
/// its preparation may, to prefetch and to load its condition, which the graph allows where no unfinished node writes
/// them.
void check_waits_first(const std::string& code) {
    const std::size_t start = start_of_preparation(code);
    const std::string preparation = code.substr(start, code.find(" RET.", start) - start);
    const std::size_t wait = code.find("ACQBULK");
    REQUIRE(wait < start);
    CHECK(code.find("UBLKPF") > start);
    CHECK(preparation.find(" LDG") == preparation.rfind(" LDG"));
    CHECK(preparation.find("ACQBULK") < preparation.find(" LDG"));
    for (const char* access : {" LDG", " LD.", " ATOMG", " RED.", " REDG", " STG", " TEX", " TLD", " SULD", " SUST"}) {
        CHECK_MESSAGE(code.find(access) > wait, access, " comes before the wait");
        CHECK((access == std::string_view(" LDG") || !contains(preparation, access)));
    }
}

TEST_CASE("every entry point of the tests and examples compiles for both targets, and waits before it loads") {
    std::vector<std::string> names;
    std::vector<std::string> machine_code;
    for_each_entry_point([&](const ShaderDesc& shader, const PipelineOptions& options) {
        const CompiledShader for_cuda = ok(compile_shader(shader, cubin, options));
        const CompiledShader for_vulkan = ok(compile_shader(shader, spirv, options));
        names.push_back(shader.path.string() + " " + options.entry);
        machine_code.push_back(machine_code_of(for_cuda));
        CHECK(text_of(for_vulkan).starts_with("\x03\x02\x23\x07"));
        CHECK(for_cuda.reflection.word_count == for_vulkan.reflection.word_count);
        CHECK(for_cuda.reflection.binding_access() == for_vulkan.reflection.binding_access());
        CHECK(for_cuda.reflection.uses_handles == for_vulkan.reflection.uses_handles);
    });
    const std::vector<std::string> listings = disassembled_together(machine_code);
    for (std::size_t i = 0; i < listings.size(); ++i) {
        INFO(names[i]);
        check_waits_first(listings[i]);
    }
}

TEST_CASE("a stencil computes its addresses before it waits for the kernel before it") {
    const std::string code =
        disassembled(ok(compile_shader(ok(read_shader(data_path("examples/fluid.slang"))), cubin, {.entry = "relax"})));
    CHECK(code.rfind("IMNMX", code.find("EXIT", code.rfind(" STG"))) < code.find("ACQBULK"));
    CHECK(code.find("ACQBULK") < code.find(" LDG"));
}

TEST_CASE("a struct of vectors moves in whole vectors on CUDA") {
    const std::string code = disassembled(ok(compile_shader(
        {plain("struct T { float4 place; float4 speed; }", "T t = data[0]; t.place += t.speed; data[1] = t;")},
        cubin)));
    const std::string own = code.substr(0, start_of_preparation(code));
    for (const char* access : {"LDG.E", "STG.E"}) {
        CHECK(contains(own, fmt::format("{}.128 ", access)));
        CHECK(!contains(own, fmt::format("{} ", access)));
    }
}

TEST_CASE("the text targets") {
    const ShaderDesc shader = ok(read_shader(shader_path("double_goldy_two.slang")));
    const std::string ptx = text_of(ok(compile_shader(shader, {Target::ptx, 80})));
    CHECK(contains(ptx, ".target sm_80"));
    CHECK(contains(ptx, ".entry ingot_cs_main"));
    CHECK(!contains(ptx, "ld.global.nc"));
    CHECK(contains(ptx, "st.global"));
    CHECK(contains(text_of(ok(compile_shader(shader, {Target::cuda}))), "#define INGOT_NAME ingot_cs_main"));
    CHECK(contains(text_of(ok(compile_shader(shader, {Target::wgsl}))), "@compute"));
    // The driver compiles for a GPU that NVRTC has not heard of.
    CHECK(contains(text_of(ok(compile_shader(shader, {Target::cubin, 990}))), ".entry"));
    refused(compile_shader(shader, {Target::cubin, 20}), ErrorCode::unsupported, {"sm_20"});
}

TEST_CASE("CUDA code keeps its globals out of constant and local memory") {
    const std::string ptx = text_of(
        ok(compile_shader(ok(read_shader(shader_path("plain.slang"))), {Target::ptx, 90}, {.entry = "accumulate"})));
    CHECK(!contains(ptx, ".const"));
    CHECK(!contains(ptx, ".local"));
    CHECK(!contains(ptx, "isspacep"));
}

TEST_CASE("a compile error has the user's file and line") {
    for (const CompileTarget& target : {spirv, cubin}) {
        refused(compile_shader({plain("typedef uint T;\n\n", "data[0] = missing;"), "folder/mine.slang"}, target),
                ErrorCode::compile_failed, {"folder/mine.slang:4:", "missing"});
        refused(compile_shader(
                    {"import ingot;\n[ingot_compute]\nvoid run(Scattered<uint> data) {\n data[0] = float3(1);\n}",
                     "typed.slang"},
                    target),
                ErrorCode::compile_failed, {"typed.slang:4:"});
        refused(compile_shader({plain("import nowhere;"), "mine.slang"}, target), ErrorCode::compile_failed,
                {"mine.slang:1:", "nowhere"});
    }
    refused(read_shader("no/such.slang"), ErrorCode::io_failed, {"no/such.slang", "No such file"});
    refused(read_shader(program_folder()), ErrorCode::io_failed, {"directory"});
}

TEST_CASE("a warning in a typed entry point has its line, once, and comes again from the cache") {
    const FreshCache cache;
    const ShaderDesc shader{
        "import ingot;\n[ingot_compute] [numthreads(1, 1, 1)]\nvoid run(Scattered<uint> data, float x) {\n data[0] = "
        "x;\n}",
        "warn.slang"};
    for (const bool from_cache : {false, true}) {
        CHECK(ok(compile_shader(shader, spirv)).from_cache == from_cache);
        const std::vector<std::string> log = take_log();
        REQUIRE(log.size() == 1);
        CHECK(contains(log[0], "warn.slang:4:"));
    }
}

TEST_CASE("a constant that is too long for SPIR-V is refused with the limit") {
    const std::string source = R"(static const uint table[70000] = {1, 2};
        [shader("compute")] [numthreads(1, 1, 1)] void run(uniform RWStructuredBuffer<uint> o) { o[0] = table[o[1]]; })";
    refused(compile_shader({source}, {}), ErrorCode::limit_exceeded, {"65,532"});
}

TEST_CASE("choosing an entry point") {
    const ShaderDesc several = ok(read_shader(shader_path("typed.slang")));
    refused(compile_shader(several, spirv), ErrorCode::invalid_argument, {"several", "ids, broadcast, values, no_ids"});
    refused(compile_shader(several, spirv, {.entry = "other"}), ErrorCode::invalid_argument, {"\"other\"", "no_ids"});
    refused(compile_shader({""}, spirv), ErrorCode::compile_failed, {"no compute entry point"});
    const std::string fragment = "typedef uint T; [shader(\"fragment\")] float4 paint() : SV_Target { return 1; }";
    CHECK(ok(compile_shader({"\xEF\xBB\xBF" + plain(fragment)}, spirv)).reflection.entry == "run");
}

TEST_CASE("an array of buffers that has no size is refused where it is used") {
    refused(compile_shader({"StructuredBuffer<uint> odd[]; RWStructuredBuffer<uint> o;\n"
                            "[numthreads(1, 1, 1)] void main() { o[0] = odd[o[1]][0]; }"},
                           spirv),
            ErrorCode::unsupported, {"shader.slang:2:", "Handle"});
}

TEST_CASE("a struct has the layout of C++ on both targets") {
    struct Inner {
        std::uint64_t wide;
        bool flag;
    };
    struct Mirror {
        float a;
        std::array<float, 4> b;
        bool on;
        std::array<std::uint16_t, 3> halves;
        Inner inner;
        std::uint8_t last;
    };
    const std::string source = plain(
        "struct Inner { uint64_t wide; bool flag; }; struct Nothing {}; "
        "struct T { float a; float4 b; bool on; half3 halves; Inner inner; Nothing nothing; uint8_t last; };");
    for (const CompileTarget& target : {spirv, cubin}) {
        const Reflection reflection = ok(compile_shader({source}, target)).reflection;
        const DataType& type = reflection.types[reflection.parameters.at(0).type];
        REQUIRE(type.fields.size() == 7);
        CHECK(type.fields[1].offset == offsetof(Mirror, b));
        CHECK(type.fields[2].offset == offsetof(Mirror, on));
        CHECK(type.fields[3].offset == offsetof(Mirror, halves));
        CHECK(type.fields[4].offset == offsetof(Mirror, inner));
        CHECK(type.fields[6].offset == offsetof(Mirror, last));
        CHECK(type.stride == sizeof(Mirror));
        CHECK(reflection.view_alignment(reflection.parameters[0].type) == 8);
    }
}

TEST_CASE("the cache misses on any change that could alter the code") {
    const FreshCache cache;
    const TemporaryFolder folder;
    folder.write("far/inner.slang", "public static const uint inner = 1;");
    folder.write("far/outer.slang", "__exported import inner;");
    ShaderDesc shader{plain("import outer; typedef uint T;", "data[0] = inner + K;"),
                      folder.path() / "main.slang",
                      {.search_paths = {folder.path() / "near", folder.path() / "far"}, .defines = {{"K", "1"}}}};
    CompileTarget target = cubin;
    PipelineOptions options;
    const auto misses_once = [&] {
        const CompiledShader first = ok(compile_shader(shader, target, options));
        const CompiledShader second = ok(compile_shader(shader, target, options));
        return !first.from_cache && second.from_cache && first.code == second.code &&
               first.cuda_source == second.cuda_source && second.reflection.parameters.at(0).name == "data";
    };
    CHECK(misses_once());
    shader.source += " ";
    CHECK(misses_once());
    folder.write("far/inner.slang", "public static const uint inner = 2;");
    CHECK(misses_once());
    folder.write("near/outer.slang", "public static const uint inner = 3;");
    CHECK(misses_once());
    shader.options.defines[0].value = "2";
    CHECK(misses_once());
    shader.options.optimization = OptimizationLevel::high;
    CHECK(misses_once());
    options.float_mode = FloatMode::fast;
    CHECK(misses_once());
    options.bounds_checks = false;
    CHECK(misses_once());
    target.architecture = 80;
    CHECK(misses_once());
    target.format = Target::spirv;
    CHECK(misses_once());
    for (std::uint32_t* widths : {&target.keeps_denormals, &target.keeps_specials, &target.rounds_to_nearest}) {
        *widths = 32;
        CHECK(misses_once());
    }
    target.loads_speculatively = true;
    CHECK(misses_once());
    target.architecture = 90;
    options.name = "only a label";
    CHECK(ok(compile_shader(shader, target, options)).from_cache);
}

TEST_CASE("a damaged cache entry is rebuilt") {
    const FreshCache cache;
    const ShaderDesc shader{plain("typedef uint T;")};
    const CompiledShader original = ok(compile_shader(shader, spirv));
    const fs::path entry = fs::directory_iterator(cache.path())->path();
    CHECK(fs::status(entry).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    const std::uintmax_t size = fs::file_size(entry);
    for (const std::uintmax_t place : {std::uintmax_t{0}, std::uintmax_t{20}, size / 2, size - 1}) {
        fs::resize_file(entry, place);
        CHECK(!ok(compile_shader(shader, spirv)).from_cache);
        std::fstream(entry, std::ios::in | std::ios::out | std::ios::binary)
            .seekp(static_cast<std::streamoff>(place))
            .put('\xee');
        const CompiledShader rebuilt = ok(compile_shader(shader, spirv));
        CHECK(!rebuilt.from_cache);
        CHECK(rebuilt.code == original.code);
    }
}

TEST_CASE("numbers convert to a scalar type only if they fit") {
    using Bits = std::optional<std::uint64_t>;
    CHECK(detail::encode_number(65504.0, ScalarType::f16) == Bits(0x7bff));
    CHECK(detail::encode_number(65520.0, ScalarType::f16) == Bits());
    CHECK(detail::encode_number(-0x1p-24, ScalarType::f16) == Bits(0x8001));
    CHECK(detail::encode_number(1 + 0x1p-11, ScalarType::f16) == Bits(0x3c00));
    CHECK(detail::encode_number(2 - 0x1p-12, ScalarType::f16) == Bits(0x4000));
    CHECK(detail::encode_number(1e39, ScalarType::f32) == Bits());
    CHECK(detail::encode_number(std::int64_t{2}, ScalarType::f32) == Bits(0x40000000));
    CHECK(detail::encode_number(255.0, ScalarType::u8) == Bits(255));
    CHECK(detail::encode_number(std::uint64_t{256}, ScalarType::u8) == Bits());
    CHECK(detail::encode_number(std::int64_t{-1}, ScalarType::u64) == Bits());
    CHECK(detail::encode_number(0.5, ScalarType::i32) == Bits());
    CHECK(detail::encode_number(std::uint64_t{2}, ScalarType::boolean) == Bits());
}

TEST_CASE("a number of resident groups becomes a launch bound, within what every GPU holds") {
    const auto ptx = [](std::uint32_t groups) {
        const ShaderDesc shader = ok(read_shader(shader_path("steps.slang")));
        return text_of(ok(compile_shader(shader, {Target::ptx, 90}, {.entry = "mix", .resident_groups = groups})));
    };
    CHECK(!contains(ptx(0), ".minnctapersm"));
    CHECK(contains(ptx(3), ".minnctapersm 3"));
    CHECK(contains(ptx(UINT32_MAX), ".minnctapersm 16"));
}

}  // namespace
}  // namespace ingot::test::compile_test
