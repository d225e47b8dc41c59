#include "capi/objects.hpp"

#include <shared_mutex>
#include <unordered_map>

namespace ingot::capi {
namespace {

struct ObjectTable {
    std::shared_mutex mutex;
    std::unordered_map<std::uintptr_t, AnyObject> objects;
    /// No address of a program's own is this high, so a pointer that is passed by mistake names nothing.
    std::uintptr_t last = std::uintptr_t{1} << 60;
};

/// Never destroyed: a program may destroy its handles during the exit.
ObjectTable& object_table() {
    static auto* const table = new ObjectTable;
    return *table;
}

}  // namespace

void* add_object(AnyObject object) {
    ObjectTable& table = object_table();
    const std::scoped_lock lock(table.mutex);
    table.objects.emplace(++table.last, std::move(object));
    return reinterpret_cast<void*>(table.last);  // NOLINT(performance-no-int-to-ptr): nothing follows it.
}

AnyObject find_object(const void* handle, std::string_view wanted) {
    if (handle == nullptr) {
        fail(ErrorCode::null_handle, "the {} is null", wanted);
    }
    ObjectTable& table = object_table();
    const std::shared_lock lock(table.mutex);
    const auto entry = table.objects.find(reinterpret_cast<std::uintptr_t>(handle));
    if (entry == table.objects.end()) {
        fail(ErrorCode::stale_handle, "the {} was destroyed, or is no handle", wanted);
    }
    return entry->second;
}

void remove_object(const void* handle) {
    // The object goes after the lock, because its destructor may wait for the GPU or call the user.
    const AnyObject object = find_object(handle, "object");
    const std::scoped_lock lock(object_table().mutex);
    object_table().objects.erase(reinterpret_cast<std::uintptr_t>(handle));
}

}  // namespace ingot::capi
