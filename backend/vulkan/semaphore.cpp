#include "backend/vulkan/semaphore.hpp"

#include "support/os.hpp"

namespace ingot::vulkan {
namespace {

constexpr VkExternalSemaphoreHandleTypeFlagBits shared_type = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;

}  // namespace

Semaphore::Semaphore(const DeviceApi& api, const driver::SemaphoreDesc& desc)
    : api_(api),
      shareable_(desc.shareable),
      is_known_outside_(desc.shareable || desc.wrapped != nullptr || desc.imported != nullptr) {
    if (desc.wrapped != nullptr) {
        semaphore_ = static_cast<VkSemaphore>(desc.wrapped->vulkan_semaphore);
        if (semaphore_ == VK_NULL_HANDLE) {
            fail(ErrorCode::invalid_argument, "on Vulkan a wrapped timeline needs a vulkan_semaphore");
        }
        return;
    }
    const VkExportSemaphoreCreateInfo exporting{VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, nullptr, shared_type};
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         shareable_ ? &exporting : nullptr, VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    own_ = create(api.device, api.vkCreateSemaphore, api.vkDestroySemaphore, info, "vkCreateSemaphore");
    semaphore_ = own_.get();
    if (desc.imported != nullptr) {
        SystemHandle handle = os::duplicate(desc.imported->handle);
        const VkImportSemaphoreFdInfoKHR importing{
            VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR, nullptr, semaphore_, 0, shared_type, handle.get()};
        check(api.vkImportSemaphoreFdKHR(api.device, &importing), "vkImportSemaphoreFdKHR");
        handle.release();  // The driver has it now.
    }
}

NativeTimeline Semaphore::native() const {
    is_known_outside_ = true;
    return {.vulkan_semaphore = semaphore_};
}

std::uint64_t Semaphore::value() const {
    check_not_exited();
    std::uint64_t now = 0;
    check(api_.vkGetSemaphoreCounterValue(api_.device, semaphore_, &now), "vkGetSemaphoreCounterValue");
    return now;
}

Result<SystemHandle> Semaphore::export_handle() const {
    return guarded([&] {
        if (!shareable_) {
            fail(ErrorCode::type_mismatch, "the timeline cannot be exported, because it was not created as shareable");
        }
        const VkSemaphoreGetFdInfoKHR info{VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, nullptr, semaphore_,
                                           shared_type};
        int descriptor = -1;
        check(api_.vkGetSemaphoreFdKHR(api_.device, &info, &descriptor), "vkGetSemaphoreFdKHR");
        return SystemHandle(descriptor);
    });
}

}  // namespace ingot::vulkan
