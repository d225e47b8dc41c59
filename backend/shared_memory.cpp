#include "backend/shared_memory.hpp"

#include <algorithm>

namespace ingot {
namespace {

// Addresses lie below both. Two images or files that get the same place are only ordered for no reason.
constexpr std::uint64_t file_places = std::uint64_t{1} << 62;
constexpr std::uint64_t image_places = std::uint64_t{1} << 63;

void add_place(DeviceCore& device, Storage& storage, std::uint64_t place) {
    if (std::ranges::count(storage.shared_places, place) == 0) {
        storage.shared_places.push_back(place);
        storage.hazards.share(device.hazards.shared, {place, place + storage.extent()}, device.timeline);
        ++storage.version;
        ++device.epoch;
    }
}

template <class T>
void add_once(std::vector<const T*>& objects, const T* object) {
    if (std::ranges::count(objects, object) == 0) {
        objects.push_back(object);
    }
}

void add_object(const Storage& storage, driver::SharedObjects& objects) {
    if (storage.texels) {
        add_once(objects.images, storage.texels->image.get());
    } else {
        add_once(objects.memories, storage.allocation->memory().get());
    }
}

}  // namespace

void note_native(DeviceCore& device, Storage& storage) {
    if (!storage.texels) {
        storage.reachable = true;
        add_place(device, storage, storage.allocation->address());
        return;
    }
    constexpr std::uint64_t most_levels = 32;
    const NativeTexture native = storage.texels->image->native();
    const void* image = std::max({native.vulkan_image, native.cuda_mipmapped_array, native.cuda_array}, std::less());
    storage.may_have_twin = true;
    add_place(device, storage, image_places + (reinterpret_cast<std::uintptr_t>(image) * most_levels % file_places));
}

// NVIDIA's driver exports all memory as its one device file, so without an id only the size tells it apart.
void note_file(DeviceCore& device, Storage& storage, const SharedMemory& memory) {
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 40;
    storage.may_have_twin = true;
    const std::string key =
        memory.id != 0 ? fmt::to_string(memory.id) : fmt::format("{} {}", os::file_number(memory.handle), memory.size);
    add_place(device, storage, file_places + (std::hash<std::string>()(key) * most_bytes % (file_places / 2)));
}

void add_shared_storage(DeviceCore& device, const std::shared_ptr<Storage>& storage) {
    std::erase_if(device.shared_storages, [](const auto& each) { return each.expired(); });
    device.shared_storages.push_back(storage);
    storage->is_shared = true;
}

void add_first_use(DeviceCore& device, const Storage& storage) {
    if (storage.is_shared) {
        add_object(storage, device.setup.job.shared_objects);
    }
}

void add_shared_objects(DeviceCore& device, Job& job) {
    for (const std::weak_ptr<Storage>& each : device.shared_storages) {
        if (std::shared_ptr<Storage> storage = each.lock()) {
            if (job.footprint.may_reach(*storage)) {
                add_object(*storage, job.shared_objects);
                job.held.insert(job.held.end(), {storage->allocation->memory(), storage->texels});
            }
            device.released.push_back(std::move(storage));
        }
    }
}

}  // namespace ingot
