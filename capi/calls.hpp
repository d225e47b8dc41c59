#pragma once

/// What the C API's functions have in common: errors, pointers, and structs that can grow.

#include "capi/objects.hpp"

#include <algorithm>
#include <cstring>

namespace ingot::capi {

/// Makes the error this thread's last.
ingot_status report(const Error& error) noexcept;

/// `body` returns nothing, or a `Result`.
template <class Body>
ingot_status call(const Body& body) noexcept {
    const Result<void> done = guarded([&] {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
        } else {
            unwrap(body());
        }
    });
    return done ? INGOT_OK : report(done.error());
}

template <class T>
T& required(T* pointer) {
    if (pointer == nullptr) {
        fail(ErrorCode::invalid_argument, "a pointer that the call needs is null");
    }
    return *pointer;
}

/// Gives a handle of the object that `make` returns.
template <class Handle, class Make>
ingot_status create(Handle* handle, const Make& make) noexcept {
    return call([&] {
        required(handle) = nullptr;
        *handle = static_cast<Handle>(add(make()));
    });
}

/// Stores what `find` returns.
template <class T, class Find>
ingot_status answer(T* result, const Find& find) noexcept {
    return call([&] {
        T& place = required(result);
        place = find();
    });
}

inline std::string text_of(const char* text) { return text != nullptr ? text : ""; }

template <class T>
std::span<T> span_of(T* data, std::size_t count) {
    if (count > std::size_t{PTRDIFF_MAX}) {
        fail(ErrorCode::out_of_range, "no array on the host has a size of {}; INGOT_ALL is only for ranges on a device",
             count);
    }
    return count == 0 ? std::span<T>() : std::span(&required(data), count);
}
inline std::span<const std::byte> bytes_at(const void* data, std::size_t size) {
    return span_of(static_cast<const std::byte*>(data), size);
}
inline std::span<std::byte> bytes_at(void* data, std::size_t size) {
    return span_of(static_cast<std::byte*>(data), size);
}

/// Throws unless the caller has set the size.
std::size_t checked_struct_size(std::size_t size);

/// The caller's struct, which may be from an earlier or a later header. No struct ends in padding.
template <class T>
T options_of(const T* given) {
    T own{};
    if (given != nullptr) {
        const std::span bytes = bytes_at(given, checked_struct_size(given->struct_size));
        const std::size_t known = std::min(bytes.size(), sizeof own);
        std::memcpy(&own, given, known);
        if (std::ranges::any_of(bytes.subspan(known), [](std::byte each) { return each != std::byte{0}; })) {
            fail(ErrorCode::unsupported, "a struct sets a member that this release of Ingot does not have");
        }
    }
    return own;
}

/// Fills in the caller's struct with what `describe` returns.
template <class T, class Describe>
ingot_status fill_in(T* info, const Describe& describe) noexcept {
    return call([&] {
        const std::size_t size = checked_struct_size(required(info).struct_size);
        T own = describe();
        own.struct_size = size;
        std::memset(static_cast<void*>(info), 0, size);
        std::memcpy(info, &own, std::min(size, sizeof own));
    });
}

/// The C API numbers each enumeration so that the default is zero.
template <class Enum>
Enum choice_of(std::int64_t number, std::initializer_list<Enum> choices, const char* what) {
    if (number < 0 || std::cmp_greater_equal(number, choices.size())) {
        fail(ErrorCode::invalid_argument, "{} is no {}", number, what);
    }
    return choices.begin()[number];
}

inline Timeout timeout_of(std::uint64_t nanoseconds) {
    return nanoseconds >= std::uint64_t{1} << 62 ? forever : Timeout(nanoseconds);
}

BufferDesc buffer_desc_of(const ingot_buffer_desc* given);
TextureDesc texture_desc_of(const ingot_texture_desc* given);
TextureRegion region_of(const ingot_texture_region* given);
SubmitSync sync_of(const ingot_submit_sync* given);
DeviceDesc device_desc_of(const ingot_device_options& options);

}  // namespace ingot::capi
