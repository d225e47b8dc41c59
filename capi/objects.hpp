#pragma once

/// The objects behind the C API's handles.

#include "support/failure.hpp"

#include <ingot/ingot.h>
#include <ingot/scheme.hpp>

#include <deque>
#include <map>
#include <mutex>

namespace ingot::capi {

/// A context's signals that were polled, and not yet taken.
struct Signals {
    std::mutex mutex;
    std::deque<Signal> waiting;
};

struct DeviceObject {
    static constexpr const char* noun = "device";
    Device device;
    AdapterInfo adapter = device.adapter();
    /// For every handle of its first context.
    std::shared_ptr<Signals> signals = std::make_shared<Signals>();
};

struct ContextObject {
    static constexpr const char* noun = "context";
    Context context;
    std::shared_ptr<Signals> signals = std::make_shared<Signals>();
};

/// A buffer or a texture, or what stands for one in a scheme.
template <class Owner>
struct ResourceObject {
    static constexpr const char* noun = std::is_same_v<Owner, Buffer> ? "buffer" : "texture";

    const Owner& owner() const {
        if (!own) {
            fail(ErrorCode::type_mismatch, "the {} is a transient or a side of a pair, which only a scheme can take",
                 noun);
        }
        return *own;
    }

    Resource resource;
    std::optional<Owner> own{};
    std::optional<Transient> transient{};
};
using BufferObject = ResourceObject<Buffer>;
using TextureObject = ResourceObject<Texture>;

struct DispatchObject {
    static constexpr const char* noun = "dispatch";
    std::variant<Dispatch, Node> call;
};

struct SchemeObject {
    static constexpr const char* noun = "scheme";
    Scheme scheme;
    /// For the body of a group.
    std::optional<Iteration> round{};
};

struct SubmissionObject {
    static constexpr const char* noun = "submission";
    Submission submission;
    std::string trace{};
    /// The copies whose read has failed, by the handles of their withdrawals.
    std::map<const void*, Claim> unread{};
};

template <class T>
inline constexpr const char* noun_of = T::noun;
template <>
inline constexpr const char* noun_of<SharedTimeline> = "timeline";
template <>
inline constexpr const char* noun_of<ResourceSet> = "set";
template <>
inline constexpr const char* noun_of<ComputePipeline> = "pipeline";
template <>
inline constexpr const char* noun_of<CommandList> = "list";
template <>
inline constexpr const char* noun_of<PingPong> = "pair";
template <>
inline constexpr const char* noun_of<Deposit> = "deposit";
template <>
inline constexpr const char* noun_of<Withdrawal> = "withdrawal";

struct AnyObject {
    /// Null if the object is of another kind.
    template <class T>
    T* as() const {
        return noun == std::string_view(noun_of<T>) ? static_cast<T*>(object.get()) : nullptr;
    }
    [[noreturn]] void refuse(std::string_view wanted) const {
        fail(ErrorCode::type_mismatch, "the handle is that of a {}, where a {} is needed", noun, wanted);
    }

    const char* noun = "";
    std::shared_ptr<void> object;
};

/// Returns a handle that no other object has had. Thread-safe, as are the next two.
void* add_object(AnyObject object);
/// Throws for a null or stale handle. `wanted` names it in the message.
AnyObject find_object(const void* handle, std::string_view wanted);
void remove_object(const void* handle);

/// The result keeps the object alive, even if another thread destroys the handle.
template <class T>
std::shared_ptr<T> get(const void* handle) {
    const AnyObject any = find_object(handle, noun_of<T>);
    if (any.as<T>() == nullptr) {
        any.refuse(noun_of<T>);
    }
    return std::static_pointer_cast<T>(any.object);
}

inline Device device_of(const void* handle) { return get<DeviceObject>(handle)->device; }
inline Buffer buffer_of(const void* handle) { return get<BufferObject>(handle)->owner(); }
inline Texture texture_of(const void* handle) { return get<TextureObject>(handle)->owner(); }

/// Calls `visit` with a `BufferObject` or a `TextureObject`.
template <class Visit>
void visit_resource(const void* handle, const Visit& visit) {
    constexpr const char* wanted = "buffer or texture";
    const AnyObject any = find_object(handle, wanted);
    if (const BufferObject* buffer = any.as<BufferObject>()) {
        visit(*buffer);
    } else if (const TextureObject* texture = any.as<TextureObject>()) {
        visit(*texture);
    } else {
        any.refuse(wanted);
    }
}

template <class T>
void* add(T object) {
    if constexpr (std::is_same_v<T, Buffer> || std::is_same_v<T, Texture>) {
        return add(ResourceObject<T>{object, object});
    } else {
        return add_object({noun_of<T>, std::make_shared<T>(std::move(object))});
    }
}

}  // namespace ingot::capi
