// tests/packs/tour.c covers lists, schemes, textures and reflection.
#include "examples/engine/headless_vulkan.hpp"
#include "tests/support/kernels.hpp"

#include <ingot/ingot.h>

#include <unistd.h>
#include <algorithm>

namespace ingot::test::capi_test {
namespace {

#define OK(call) REQUIRE_MESSAGE((call) == INGOT_OK, std::string(ingot_last_error()))

/// Destroys the handles that it has given places for.
class Handles {
public:
    Handles() = default;
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;
    ~Handles() { std::ranges::for_each(all_, ingot_destroy); }

    /// Calls a function whose last parameter gets a handle.
    template <class Handle, class Function, class... Arguments>
    Handle make(Function* function, Arguments... arguments) {
        Handle handle = nullptr;
        OK(function(arguments..., &handle));
        all_.push_back(handle);
        return handle;
    }

    ingot_device open(const std::string& backend) {
        auto options = INGOT_INIT(ingot_device_options);
        options.backend = backend.c_str();
        return make<ingot_device>(ingot_device_open, &options);
    }

    ingot_buffer buffer(ingot_device device, const Words& words, std::uint64_t flags = 0) {
        auto desc = INGOT_INIT(ingot_buffer_desc);
        desc.size = 4 * words.size();
        desc.flags = flags;
        return make<ingot_buffer>(ingot_buffer_create, device, &desc, words.data());
    }

private:
    std::vector<const void*> all_;
};

std::uint32_t first_word(ingot_buffer buffer) {
    std::uint32_t word = 0;
    OK(ingot_buffer_read(buffer, 0, &word, sizeof word));
    return word;
}

void check_status(ingot_status status, ingot_status expected, std::string_view part) {
    CHECK(status == expected);
    CHECK_MESSAGE(contains(ingot_last_error(), part), std::string(ingot_last_error()));
}

GPU_TEST("C: a null or stale handle, or one of another kind, is an error") {
    Handles handles;
    ingot_device device = handles.open(gpu.backend->name());
    ingot_buffer live = handles.buffer(device, {5});
    ingot_buffer stale = handles.buffer(device, {6});
    auto* list = handles.make<ingot_list>(ingot_list_create);
    OK(ingot_add_fill(list, stale, 1, 0, INGOT_ALL));
    OK(ingot_destroy(stale));
    OK(ingot_destroy(nullptr));
    check_status(ingot_destroy(stale), INGOT_STALE_HANDLE, "destroyed");
    check_status(ingot_list_submit(list, device, nullptr, nullptr), INGOT_STALE_HANDLE, "destroyed");

    std::uint64_t size = 0;
    check_status(ingot_buffer_size(nullptr, &size), INGOT_NULL_HANDLE, "buffer");
    check_status(ingot_buffer_size(stale, &size), INGOT_STALE_HANDLE, "buffer");
    check_status(ingot_buffer_size(reinterpret_cast<ingot_buffer>(&size), &size), INGOT_STALE_HANDLE, "no handle");
    check_status(ingot_buffer_size(reinterpret_cast<ingot_buffer>(list), &size), INGOT_TYPE_MISMATCH, "list");
    check_status(ingot_add_fill(live, live, 0, 0, 4), INGOT_TYPE_MISMATCH, "list or scheme");
    check_status(ingot_buffer_size(live, nullptr), INGOT_INVALID_ARGUMENT, "null");
    check_status(ingot_buffer_read(live, 0, nullptr, 4), INGOT_INVALID_ARGUMENT, "null");
    check_status(ingot_buffer_read(live, 0, &size, INGOT_ALL), INGOT_OUT_OF_RANGE, "INGOT_ALL");
    check_status(ingot_buffer_write(live, 0, &size, INGOT_ALL), INGOT_OUT_OF_RANGE, "INGOT_ALL");
    check_status(ingot_list_write(list, live, 0, &size, INGOT_ALL), INGOT_OUT_OF_RANGE, "INGOT_ALL");
    ingot_buffer view = live;
    check_status(ingot_buffer_view(live, 8, 4, 0, &view), INGOT_OUT_OF_RANGE, "");
    CHECK(view == nullptr);

    auto* transient = handles.make<ingot_buffer>(
        ingot_scheme_transient, handles.make<ingot_scheme>(ingot_scheme_create, device, nullptr), 4U, 0U);
    check_status(ingot_buffer_read(transient, 0, &size, 4), INGOT_TYPE_MISMATCH, "transient");
    OK(ingot_destroy(device));
    CHECK(first_word(live) == 5);
}

GPU_TEST("C: a struct can be from an earlier or a later header") {
    Handles handles;
    ingot_device device = handles.open(gpu.backend->name());
    struct {
        ingot_buffer_desc desc{.struct_size = offsetof(ingot_buffer_desc, capacity), .size = 4, .kind = 77};
        std::uint64_t later = 0;
    } own;
    ingot_buffer buffer = nullptr;
    const auto create = [&] { return ingot_buffer_create(device, &own.desc, nullptr, &buffer); };
    handles.make<ingot_buffer>(ingot_buffer_create, device, &own.desc, nullptr);
    own.desc.struct_size = sizeof own;
    check_status(create(), INGOT_INVALID_ARGUMENT, "77");
    own.desc.kind = 0;
    handles.make<ingot_buffer>(ingot_buffer_create, device, &own.desc, nullptr);
    own.later = 1;
    check_status(create(), INGOT_UNSUPPORTED, "this release");
    own.desc.struct_size = 0;
    check_status(create(), INGOT_INVALID_ARGUMENT, "INGOT_INIT");

    ingot_device_info info{.struct_size = offsetof(ingot_device_info, name), .name = "untouched"};
    OK(ingot_device_describe(device, &info));
    CHECK(fmt::format("{} {}", info.backend, info.name) == gpu.backend->name() + " untouched");
}

GPU_TEST("C: source, pairs, deposits, contexts and signals") {
    Handles handles;
    ingot_device device = handles.open(gpu.backend->name());
    const std::string source = Kernel{"BufRO<uint> from, Scattered<uint> to, float by",
                                      "to[0] = from[0] * uint(by) + STEP + more;", "extern static const uint more = 0;"}
                                   .shader()
                                   .source;
    const std::array<const char*, 2> defines{"STEP=1"};
    const std::array<const char*, 2> constants{"more=0x10"};
    auto options = INGOT_INIT(ingot_pipeline_options);
    ingot_pipeline wrong = nullptr;
    check_status(ingot_pipeline_create(device, source.data(), source.size(), &options, &wrong), INGOT_COMPILE_FAILED,
                 "STEP");
    options.defines = defines.data();
    options.constants = constants.data();
    auto* pipeline =
        handles.make<ingot_pipeline>(ingot_pipeline_create, device, source.data(), source.size(), &options);

    auto settings = INGOT_INIT(ingot_scheme_options);
    settings.context = handles.make<ingot_context>(ingot_context_create, device);
    settings.timing = 1;
    auto* scheme = handles.make<ingot_scheme>(ingot_scheme_create, device, &settings);
    ingot_buffer first = handles.buffer(device, {0});
    ingot_pair pair = nullptr;
    ingot_buffer current = nullptr;
    ingot_buffer next = nullptr;
    OK(ingot_pair_of_buffers(first, handles.buffer(device, {0}), &pair, &current, &next));
    auto* body = handles.make<ingot_scheme>(ingot_scheme_repeat, scheme, 2U);
    auto* node = handles.make<ingot_dispatch>(ingot_scheme_node, body, "step", pipeline);
    OK(ingot_dispatch_bind(node, "from", current));
    OK(ingot_dispatch_bind(node, "to", next));
    OK(ingot_dispatch_set_float(node, "by", 10));
    OK(ingot_dispatch_groups(node, 1, 1, 1));
    OK(ingot_scheme_swap(body, pair));
    const std::uint32_t start = 2;
    OK(ingot_deposit_write_at(handles.make<ingot_deposit>(ingot_scheme_deposit, scheme, current), &start, sizeof start,
                              0));
    for (const void* each : std::array<const void*, 3>{pair, current, next}) {
        OK(ingot_destroy(each));
    }
    auto* withdrawal = handles.make<ingot_withdrawal>(ingot_scheme_withdraw, scheme, first);
    auto* submission = handles.make<ingot_submission>(ingot_scheme_submit, scheme, nullptr);
    std::array<std::uint32_t, 2> words{};
    CHECK(ingot_withdrawal_read(withdrawal, submission, words.data(), 8) == INGOT_OUT_OF_RANGE);
    OK(ingot_withdrawal_read(withdrawal, submission, words.data(), 4));
    CHECK(words[0] == 387);
    const char* trace = nullptr;
    OK(ingot_submission_trace(submission, &trace));
    CHECK(contains(trace, "step[1]"));
    CHECK(first_word(first) == 387);

    std::uint64_t submitted = 0;
    std::uint64_t signalled = 0;
    std::int32_t kind = 0;
    OK(ingot_submission_value(submission, &submitted));
    OK(ingot_context_poll_signal(settings.context, &kind, &signalled));
    CHECK((kind == INGOT_SIGNAL_BOUNDARY_CROSSED && signalled == submitted));
    OK(ingot_context_poll_signal(settings.context, &kind, &signalled));
    CHECK(kind == INGOT_SIGNAL_NONE);
}

GPU_TEST("C: an engine's buffer is wrapped, and given back") {
    Handles handles;
    ingot_device device = handles.open(gpu.backend->name());
    auto native = INGOT_INIT(ingot_native_buffer);
    OK(ingot_buffer_native(handles.buffer(device, {9}), &native));
    int releases = 0;
    const auto release = [](void* count) { ++*static_cast<int*>(count); };
    ingot_buffer wrapped = nullptr;
    check_status(ingot_buffer_wrap(nullptr, &native, nullptr, release, &releases, &wrapped), INGOT_NULL_HANDLE,
                 "device");
    OK(ingot_buffer_wrap(device, &native, nullptr, release, &releases, &wrapped));
    CHECK((first_word(wrapped) == 9 && releases == 1));
    OK(ingot_destroy(wrapped));
    OK(ingot_device_wait_idle(device, INGOT_ALL));
    CHECK(releases == 2);

    if (gpu.is_cuda()) {
        auto info = INGOT_INIT(ingot_device_info);
        OK(ingot_device_describe(device, &info));
        auto* adopted = handles.make<ingot_device>(ingot_device_adopt_cuda, info.cuda_context, nullptr, nullptr);
        CHECK(first_word(handles.make<ingot_buffer>(ingot_buffer_wrap, adopted, &native, nullptr, nullptr, nullptr)) ==
              9);
    }
}

GPU_TEST("C: memory and a timeline of Vulkan's are imported") {
    if (!backend_or_skip("vulkan") || !needs("shared_memory", gpu.device.adapter().capabilities.shared_memory)) {
        return;
    }
    Handles handles;
    ingot_device exporter = handles.open("vulkan");
    ingot_device importer = handles.open(gpu.backend->name());
    ingot_buffer original = handles.buffer(exporter, {3}, INGOT_BUFFER_SHAREABLE);
    auto shared = INGOT_INIT(ingot_shared);
    auto desc = INGOT_INIT(ingot_buffer_desc);
    desc.size = 4;
    OK(ingot_export(original, &shared));
    auto* imported = handles.make<ingot_buffer>(ingot_buffer_import, importer, &shared, &desc);
    CHECK(close(shared.descriptor) == 0);
    CHECK(first_word(imported) == 3);

    if (needs("shared_timelines", gpu.device.adapter().capabilities.shared_timelines)) {
        const ingot_timeline_value signal{handles.make<ingot_timeline>(ingot_timeline_create, exporter, 1U), 1};
        OK(ingot_export(signal.timeline, &shared));
        const ingot_timeline_value wait{handles.make<ingot_timeline>(ingot_timeline_import, importer, &shared), 1};
        CHECK(close(shared.descriptor) == 0);
        auto* list = handles.make<ingot_list>(ingot_list_create);
        OK(ingot_add_fill(list, original, 4, 0, INGOT_ALL));
        const ingot_submit_sync after{.struct_size = sizeof after, .shared_signals = &signal, .shared_signal_count = 1};
        OK(ingot_list_submit(list, exporter, &after, nullptr));
        OK(ingot_list_reset(list));
        ingot_buffer copy = handles.buffer(importer, {0});
        OK(ingot_add_copy(list, imported, 0, copy, 0, INGOT_ALL));
        const ingot_submit_sync before{.struct_size = sizeof before, .shared_waits = &wait, .shared_wait_count = 1};
        OK(ingot_list_submit(list, importer, &before, nullptr));
        CHECK(first_word(copy) == 4);
    }
}

TEST_CASE("vulkan: C: an engine's device is adopted") {
    const auto own = backend_or_skip("vulkan");
    if (!own) {
        return;
    }
    engine::HeadlessVulkan vulkan({.validation = validation_sink(), .uuid = own->adapters()[0].uuid});
    const VulkanAdoption given = vulkan.adoption();
    std::array<int, 2> calls{};
    const ingot_vulkan_adoption adoption{.struct_size = sizeof adoption,
                                         .instance = given.gpu.instance,
                                         .physical_device = given.gpu.physical_device,
                                         .device = given.device,
                                         .device_create_info = given.create_info,
                                         .queue = given.queues[0].queue,
                                         .lock_queue = [](void* counts) { ++static_cast<int*>(counts)[0]; },
                                         .unlock_queue = [](void* counts) { ++static_cast<int*>(counts)[1]; },
                                         .user = calls.data(),
                                         .queue_family = given.queue_family};
    Handles handles;
    auto* device = handles.make<ingot_device>(ingot_device_adopt_vulkan, &adoption, nullptr);
    CHECK(first_word(handles.buffer(device, {8})) == 8);
    CHECK((calls[0] > 0 && calls[0] == calls[1]));
}

#undef OK

}  // namespace
}  // namespace ingot::test::capi_test
