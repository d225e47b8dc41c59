// `ingot compile --header`, whose headers are compiled here with the host's compiler.
#include "cli/header.hpp"
#include "tests/support/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

namespace ingot::test::cli_header_test {
namespace {

struct HeaderFolder : CommandFolder {
    /// Compiles and runs a program, which must succeed.
    void run_program(const std::string& source) const {
        write("main.cpp", source);
        const std::string command = fmt::format(
            "cd '{}' && export LD_PRELOAD= && g++ -std=c++20 -Wall -Wextra -Wpedantic -Werror -I '{}' main.cpp -o main "
            ">log 2>&1 && ./main >log 2>&1",
            path().string(), data_path("include").string());
        const int status = std::system(command.c_str());
        INFO(read("log").substr(0, 3000));
        REQUIRE(status == 0);
    }
};

constexpr std::string_view scene_shader = R"(
import ingot;
namespace scene { struct Light { float3 direction; uint8_t kind; double power; }; }
struct Pair<T> { T items[2]; bool on; }
struct Empty {}
struct Link { Handle<Splat> next; }
struct Splat {
    float weight;
    float3 centre;
    float3x3 spread;
    scene::Light light;
    Pair<float3> ends;
    Empty nothing;
    Link Link;
    half2 size;
    int delete;
    int delete_;
    float größe;
}
struct Camera { float zoom[2]; Pair<float3> ends; }

[shader("compute")] [numthreads(1, 1, 1)]
void gather(uniform RWStructuredBuffer<Splat> splats, uniform RWStructuredBuffer<float3> sums) {
    let s = splats[1];
    sums[1] = s.centre + s.spread[2] + s.light.direction + s.ends.items[1];
    splats[0].light.power = s.light.power + double(s.weight + s.light.kind + s.delete * s.delete_ + s.größe + s.size.y);
    splats[0].ends.on = s.ends.on;
}

ConstantBuffer<Camera> camera;
[shader("compute")] [numthreads(1, 1, 1)]
void other(uniform RWStructuredBuffer<float> seen) { seen[0] = camera.zoom[1]; }
)";

/// With no argument it writes the shader's input, and with one it checks the output.
constexpr std::string_view scene_program = R"(
#include "scene.hpp"
#include <cstdio>
#include <cstring>
#include <type_traits>

template <class T> auto& bare(T& element) {
    if constexpr (requires { element.value; }) { return element.value; } else { return element; }
}
template <class T> bool load(const char* name, T& into) {
    std::FILE* file = std::fopen(name, "rb");
    return file != nullptr && std::fread(&into, sizeof into, 1, file) == 1 && std::fgetc(file) == EOF;
}
static_assert(std::is_trivially_copyable_v<Splat> && sizeof(scene_slang::Camera) > 0);
static_assert(std::is_same_v<decltype(Link::next), ingot::Handle<Splat>>);

int main(int count, char**) {
    std::array<Splat, 2> splats{};
    if (count == 1) {
        Splat& s = splats[1];
        s = {1, {2, 3, 4}};
        bare(s.spread[2]) = {10, 20, 30};
        s.light = {{100, 200, 300}, 2, 0.5};
        bare(s.ends.items[1]) = {1000, 2000, 3000};
        s.ends.on = true;
        s.size[1].bits = 0x4400;
        s.delete_2 = 8;
        s.delete_ = 2;
        s.grxc3xb6xc3x9fe = 32;
        std::FILE* file = std::fopen("splats.bin", "wb");
        return std::fwrite(&splats, sizeof splats, 1, file) == 1 && std::fclose(file) == 0 ? 0 : 1;
    }
    std::array<SUM, 2> sums{};
    return load("splats.bin", splats) && load("sums.bin", sums) && splats[0].light.power == 55.5 && splats[0].ends.on &&
           bare(sums[1]) == std::array<float, 3>{1112, 2223, 3334} ? 0 : 1;
}
)";

GPU_TEST("command: data goes through a header's structs to a shader, and back") {
    const HeaderFolder folder;
    folder.write("scene.slang", scene_shader);
    for (const auto& [layout, sum] :
         {std::pair("", "std::array<float, 3>"), std::pair(" --layout std430", "sums_element")}) {
        INFO(std::string(layout));
        CHECK(folder.output_of(fmt::format("compile scene.slang --header -o scene.hpp{}", layout)).empty());
        CHECK(contains(folder.read("scene.hpp"), "static_assert(offsetof(scene_Light, kind) == 12);"));
        folder.run_program(fmt::format("#define SUM {}\n{}", sum, scene_program));
        folder.output_of(fmt::format(
            "run scene.slang --entry gather --backend {} --groups 1 --bind splats=splats.bin --bind sums=zeros:2 "
            "--save splats=splats.bin --save sums=sums.bin{}",
            gpu.backend->name(), layout));
        CHECK(folder.run("check", {.program = (folder.path() / "main").string()}).status == 0);
    }
}

TEST_CASE("command: a header has one entry point's types or those of all, and a failure leaves the old file") {
    const HeaderFolder folder;
    folder.write("scene.slang", scene_shader);
    const std::string one = folder.output_of("compile scene.slang --header --entry other");
    CHECK(contains(one, "struct Camera {"));
    CHECK_FALSE(contains(one, "struct Splat"));
    const std::string all = folder.output_of("compile scene.slang --header");
    CHECK(contains(all, "struct Splat {"));
    CHECK_FALSE(contains(all, "_in_"));

    // In a constant buffer, only the struct with an array of floats is laid out in another way.
    folder.write("twice.slang", R"(
        struct Same { float4 colour; }
        struct Other { float weights[2]; }
        struct Both { Same same; Other other; }
        RWStructuredBuffer<Both> all;
        ConstantBuffer<Both> one;
        [shader("compute")] [numthreads(1, 1, 1)] void copy() { all[0] = one; })");
    folder.output_of("compile twice.slang --header --layout std430 -o twice.hpp");
    folder.run_program(R"(
        #include "twice.hpp"
        static_assert(sizeof(Other) == 8 && sizeof(Other_in_one) == 32 && sizeof(Both) == 32);
        int main() {
            const Both_in_one one{Both{}.same, {{{{1}, {2}}}}};
            return one.other.weights[1].value == 2 ? 0 : 1;
        })");

    folder.write("old.hpp", "old");
    folder.write("broken.slang", "struct {");
    folder.check_fails("compile broken.slang --header -o old.hpp", 1, {"broken.slang"});
    folder.check_fails("compile scene.slang --header --entry absent -o old.hpp", 1, {"absent"});
    CHECK(folder.read("old.hpp") == "old");
}

/// Types with any gaps, strides and misalignments, and with fields in the padding of their neighbours.
class RandomTypes {
public:
    explicit RandomTypes(std::uint32_t seed) : random_(seed) {
        for (int i = 0; i < 6; ++i) {
            const auto kind = below(2) == 0 ? ParameterKind::buffer : ParameterKind::broadcast;
            reflection.parameters.push_back({.name = name(), .kind = kind, .type = add(3)});
        }
    }

    Reflection reflection;

private:
    std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
    std::uint32_t gap() { return std::array{0U, 0U, 0U, 1U, 4U, 12U, 300U}.at(below(7)); }
    std::string name() {
        constexpr std::array names{"a",     "a.b",     "a_b",  "class",    "class_", "std",
                                   "value", "padding", "NULL", "__LINE__", "7<\n>",  "*/"};
        return names.at(below(names.size()));
    }

    TypeId add(int depth) {
        DataType type{.name = name()};
        const std::uint32_t choice = depth == 0 ? 0 : below(4);
        if (choice == 0) {
            type.scalar = std::array{ScalarType::u8, ScalarType::i16, ScalarType::f32, ScalarType::f64}.at(below(4));
            type.size = size_of(type.scalar);
        } else if (choice == 1) {
            type.kind = TypeKind::sequence;
            type.element = add(depth - 1);
            type.count = 1 + below(3);
            const std::uint32_t last = reflection.types[type.element].size;
            type.element_stride = last + gap();
            type.size = ((type.count - 1) * type.element_stride) + last;
        } else {
            type.kind = TypeKind::structure;
            for (std::uint32_t count = 1 + below(4); count > 0; --count) {
                const Field& field = type.fields.emplace_back(Field{name(), add(depth - 1), type.size + gap()});
                type.size = field.offset + reflection.types[field.type].size;
            }
            std::ranges::shuffle(type.fields, random_);
        }
        type.stride = type.size + gap();
        reflection.types.push_back(type);
        return static_cast<TypeId>(reflection.types.size() - 1);
    }

    std::mt19937 random_;
};

TEST_CASE("command: headers of random names, offsets and strides compile, with their assertions") {
    const HeaderFolder folder;
    std::string program;
    for (std::uint32_t seed = 0; seed < 40; ++seed) {
        const RandomTypes types(seed);
        const std::string header = cli::header_of({&types.reflection, 1}, fmt::format("{} \n\\.slang", seed));
        CHECK(contains(header, "static_assert(offsetof("));
        program +=
            fmt::format("#include \"{}\"\n", folder.write(fmt::format("{}.hpp", seed), header).filename().string());
    }
    folder.run_program(program + "int main() {}\n");
}

}  // namespace
}  // namespace ingot::test::cli_header_test
