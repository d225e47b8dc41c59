#include "capi/calls.hpp"

#include <ingot/log.hpp>

namespace ingot::capi {
namespace {

/// It has no destructor, so that it outlasts the thread's other objects.
std::array<char, 16384>& last_message() {
    thread_local std::array<char, 16384> message{};
    return message;
}

}  // namespace

ingot_status report(const Error& error) noexcept {
    static_assert(static_cast<int>(ErrorCode::driver_failed) + 1 == INGOT_DRIVER_FAILED);
    auto& message = last_message();
    message[error.message.copy(message.data(), message.size() - 1)] = '\0';
    return static_cast<ingot_status>(error.code) + 1;
}

std::size_t checked_struct_size(std::size_t size) {
    constexpr std::size_t largest = 4096;
    if (size <= sizeof size || size > largest) {
        fail(ErrorCode::invalid_argument, "a struct's struct_size is {}; start the struct with INGOT_INIT", size);
    }
    return size;
}

BufferDesc buffer_desc_of(const ingot_buffer_desc* given) {
    const ingot_buffer_desc desc = options_of(given);
    if (desc.flags > (INGOT_BUFFER_UNINITIALIZED | INGOT_BUFFER_HOST_VISIBLE | INGOT_BUFFER_SHAREABLE)) {
        fail(ErrorCode::invalid_argument, "{:#x} are not a buffer's flags", desc.flags);
    }
    return {
        desc.size,
        desc.capacity,
        desc.stride,
        choice_of(desc.kind, {BufferKind::scattered, BufferKind::broadcast, BufferKind::readback}, "kind of buffer"),
        static_cast<BufferFlags>(desc.flags),
        text_of(desc.name)};
}

TextureDesc texture_desc_of(const ingot_texture_desc* given) {
    const ingot_texture_desc desc = options_of(given);
    const std::string format = text_of(desc.format);
    return {.size = {std::max(desc.size[0], 1U), std::max(desc.size[1], 1U), std::max(desc.size[2], 1U)},
            .format = format.empty() ? TextureDesc().format : unwrap(texture_format_named(format)),
            .dimensions = desc.dimensions != 0 ? desc.dimensions : 2,
            .mip_levels = std::max(desc.mip_levels, 1U),
            .render_target = desc.render_target != 0,
            .shareable = desc.shareable != 0,
            .name = text_of(desc.name),
            .layered = desc.layered != 0,
            .cube = desc.cube != 0};
}

TextureRegion region_of(const ingot_texture_region* given) {
    const ingot_texture_region region = options_of(given);
    const auto extent = [&](int axis) { return region.size[axis] != 0 ? region.size[axis] : remaining; };
    return {{static_cast<std::uint32_t>(std::min<std::uint64_t>(region.mip, remaining)), region.origin[0],
             region.origin[1], region.origin[2]},
            {extent(0), extent(1), extent(2)}};
}

SubmitSync sync_of(const ingot_submit_sync* given) {
    const ingot_submit_sync sync = options_of(given);
    const auto values_of = [](const ingot_timeline_value* listed, std::size_t count) {
        std::vector<SharedValue> values;
        for (const ingot_timeline_value& each : span_of(listed, count)) {
            values.push_back(get<SharedTimeline>(each.timeline)->at(each.value));
        }
        return values;
    };
    const std::span waits = span_of(sync.gpu_waits, sync.gpu_wait_count);
    return {.gpu_waits = {waits.begin(), waits.end()},
            .shared_waits = values_of(sync.shared_waits, sync.shared_wait_count),
            .shared_signals = values_of(sync.shared_signals, sync.shared_signal_count)};
}

DeviceDesc device_desc_of(const ingot_device_options& options) {
    return {.adapter = options.adapter,
            .memory_budget = options.memory_budget,
            .checked = options.checked != 0,
            .busy_waits = options.sleeps_in_waits == 0};
}

extern "C" {

INGOT_API const char* ingot_last_error() { return last_message().data(); }

INGOT_API ingot_status ingot_destroy(const void* handle) {
    return call([&] { handle != nullptr ? remove_object(handle) : void(); });
}

INGOT_API ingot_status ingot_set_log_callback(void (*callback)(void* user, int32_t level, const char* message),
                                              void* user) {
    const auto pass_on = [=](LogLevel level, std::string_view message) {
        callback(user, static_cast<int32_t>(level), std::string(message).c_str());
    };
    return call([&] { set_log_callback(callback != nullptr ? LogCallback(pass_on) : nullptr); });
}
}

}  // namespace ingot::capi
