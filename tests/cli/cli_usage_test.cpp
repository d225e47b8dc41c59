#include "tests/support/command.hpp"

#include <nlohmann/json.hpp>

namespace ingot::test::cli_usage_test {
namespace {

TEST_CASE("command: help and version go to standard output") {
    const CommandFolder folder;
    CHECK(folder.output_of("--version").starts_with("ingot 0."));
    CHECK(contains(folder.output_of("--help"), "compile"));
    CHECK(contains(folder.output_of("run --help"), "zeros:COUNT"));
    CHECK(contains(folder.output_of("compile -h"), "sm_90 for cubin"));
    folder.check_fails("--version", 1, {"standard output"}, {.output = "/dev/full"});
}

TEST_CASE("command: bad usage exits with 2 before any file is read") {
    const CommandFolder folder;
    folder.check_fails("", 2, {"devices, compile, pack, run or einsum"});
    folder.check_fails("launch", 2, {"launch"});
    folder.check_fails("devices --fast", 2, {"--fast"});
    folder.check_fails("devices --backend metal", 2, {"metal", "cuda|vulkan"});
    folder.check_fails("compile a.slang", 2, {"--target"});
    folder.check_fails("compile --target ptx", 2, {"SHADER"});
    folder.check_fails("compile a.slang --target dxil", 2, {"dxil", "ptx|cubin|cuda|spirv|wgsl"});
    folder.check_fails("compile a.slang --target ptx --arch hopper", 2, {"hopper", "sm_90"});
    folder.check_fails("compile a.slang --target ptx -D =1", 2, {"K=V"});
    folder.check_fails("compile a.slang --target ptx --reflect -o -", 2, {"--reflect"});
    folder.check_fails("run a.slang", 2, {"--groups or --threads"});
    folder.check_fails("run a.slang --groups 1 --threads 1", 2, {"--groups", "--threads"});
    for (const std::string size : {"1,1,1,1", "-1", "1.5", "1,", "4294967296"}) {
        folder.check_fails("run a.slang --groups=" + size, 2, {"X[,Y,Z]", size});
    }

    const std::string run = "run a.slang --groups 1 --bind x=1 ";
    folder.check_fails(run + "--bind y", 2, {"NAME=VALUE"});
    folder.check_fails(run + "--bind y=", 2, {"NAME=VALUE"});
    folder.check_fails(run + "--bind x=2", 2, {"\"x\" is bound twice"});
    folder.check_fails(run + "--bind y=zeros:-1", 2, {"\"y\"", "zeros:-1"});
    folder.check_fails(run + "--bind y=zeros:4x", 2, {"\"y\"", "WxH"});
    folder.check_fails(run + "--bind y=zeros:4x4:rgb", 2, {"\"rgb\"", "rgba8_unorm"});
    folder.check_fails(run + "--save x=x.txt", 2, {"x.txt", ".npy, .bin or .png"});
    folder.check_fails(run + "--save y=y.npy", 2, {"--save", "\"y\"", "bound: x"});
    folder.check_fails(run + "--print y", 2, {"--print", "\"y\"", "bound: x"});
    folder.check_fails(run + "--bind y=1 --save x=o.npy --save y=./o.npy", 2, {"both saved"});
}

TEST_CASE("command: a bad INGOT_BACKEND is an error that lists the known ones") {
    const CommandFolder folder;
    folder.write("a.slang", "");
    for (const char* arguments : {"devices", "run a.slang --groups 1"}) {
        folder.check_fails(arguments, 1, {"\"metal\"", "INGOT_BACKEND", "cuda, vulkan"},
                           {.environment = {{"INGOT_BACKEND", "metal"}}});
    }
}

TEST_CASE("command: when no backend opens, the error says why for each") {
    const CommandFolder folder;
    folder.write("a.slang", "");
    const std::string nothing = (folder.path() / "nothing.json").string();
    const CommandOptions hidden{
        .environment = {{"CUDA_VISIBLE_DEVICES", ""}, {"VK_ICD_FILENAMES", nothing}, {"VK_DRIVER_FILES", nothing}}};

    const CommandResult devices = folder.run("devices --json", hidden);
    CHECK(devices.status == 1);
    const auto json = nlohmann::json::parse(devices.out);
    CHECK(json.at("devices").empty());
    REQUIRE(json.at("unavailable").size() == 2);
    const CommandResult run = folder.run("run a.slang --groups 1", hidden);
    CHECK(run.status == 1);
    for (const auto& absent : json.at("unavailable")) {
        const auto backend = absent.at("backend").get<std::string>();
        const auto reason = absent.at("reason").get<std::string>();
        CHECK(!reason.empty());
        CHECK(contains(devices.err, std::string(backend).append(" is unavailable: ").append(reason)));
        CHECK(contains(run.err, std::string(backend).append(": ").append(reason)));
    }
}

GPU_TEST("command: devices lists what the library sees, on the backend that is chosen") {
    const CommandFolder folder;
    const std::string& backend = gpu.backend->name();
    const AdapterInfo& adapter = gpu.backend->adapters()[0];

    const auto json =
        nlohmann::json::parse(folder.output_of("devices --json", {.environment = {{"INGOT_BACKEND", backend}}}));
    CHECK(json.at("unavailable").empty());
    REQUIRE(json.at("devices").size() == gpu.backend->adapters().size());
    const auto& first = json.at("devices").at(0);
    CHECK(first.at("backend").get<std::string>() == backend);
    CHECK(first.at("name").get<std::string>() == adapter.name);
    CHECK(first.at("capabilities").at("float64").get<bool>() == adapter.capabilities.float64);
    CHECK(first.at("limits").at("max_groups").at(1).get<std::uint32_t>() == adapter.limits.max_groups[1]);

    const std::string heading = backend + " 0: " + adapter.name + "\n";
    CHECK(folder.output_of("devices --backend " + backend, {.environment = {{"INGOT_BACKEND", "metal"}}})
              .starts_with(heading));
    const std::string all = folder.output_of("devices");
    CHECK(contains(all, heading));
    CHECK(contains(all, "max_group_threads"));
}

}  // namespace
}  // namespace ingot::test::cli_usage_test
