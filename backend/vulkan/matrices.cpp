#include "backend/vulkan/matrices.hpp"

#include "support/matrix_forms.hpp"

#include <algorithm>

namespace ingot::vulkan {
namespace {

/// VkCooperativeMatrixPropertiesKHR.
struct MatrixProperties {
    std::uint32_t type = 1000506001;
    void* next = nullptr;
    /// M, N and K.
    std::array<std::uint32_t, 3> sides{};
    /// Those of A, B, the addend and the result.
    std::array<std::uint32_t, 4> scalars{};
    VkBool32 saturates = VK_FALSE;
    std::uint32_t scope = 0;
};

/// Takes a VkComponentTypeKHR.
std::string component_name(std::uint32_t type) {
    constexpr std::array names{"f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"};
    constexpr std::uint32_t bfloat = 1000141000;
    return type < names.size() ? names.at(type) : type == bfloat ? "bf16" : "another type";
}

}  // namespace

void* MatrixSupport::enable(std::vector<const char*>& extensions, void* next) {
    const auto link = [&](auto& features) {
        if (features.matrices != 0) {
            extensions.push_back(features.extension);
            features.next = std::exchange(next, &features);
        }
    };
    link(plain);
    link(bfloat);
    return next;
}

bool MatrixSupport::has_cores_for(const std::string& scalar) const {
    return forms.contains(product_form({16, 16, 16}, {scalar, scalar, "f32", "f32"}, false));
}

MatrixSupport describe_matrices(const InstanceApi& api, VkPhysicalDevice physical, const MatrixFeatures& plain,
                                const BfloatFeatures& bfloat) {
    using Query = VkResult(VkPhysicalDevice, std::uint32_t*, MatrixProperties*);
    constexpr const char* name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
    auto* const query = plain.matrices != 0 ? reinterpret_cast<Query*>(api.find(api.instance, name)) : nullptr;
    if (query == nullptr) {
        return {};
    }
    MatrixSupport support{.plain = {.matrices = VK_TRUE}, .bfloat = bfloat};
    constexpr std::uint32_t subgroup = 3;
    for (const MatrixProperties& each :
         enumerate<MatrixProperties>([&](auto* count, auto* items) { check(query(physical, count, items), name); })) {
        std::array<std::string, 4> scalars;
        std::ranges::transform(each.scalars, scalars.begin(), component_name);
        if (each.scope == subgroup && (bfloat.matrices != 0 || std::ranges::count(scalars, "bf16") == 0)) {
            const auto [m, n, k] = each.sides;
            support.forms.insert({matrix_form(0, m, k, scalars[0]), matrix_form(1, k, n, scalars[1]),
                                  matrix_form(2, m, n, scalars[2]), matrix_form(2, m, n, scalars[3]),
                                  product_form({m, n, k}, scalars, each.saturates != 0)});
        }
    }
    return support;
}

}  // namespace ingot::vulkan
