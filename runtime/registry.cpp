#include <ingot/registry.hpp>

#include "backend/cuda/driver.hpp"
#include "backend/vulkan/driver.hpp"
#include "runtime/selection.hpp"
#include "slang/compiler.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <algorithm>
#include <mutex>

namespace ingot {
namespace {

Result<std::unique_ptr<driver::Driver>> open_cuda(const BackendOptions& /*options*/) {
    return guarded([] { return cuda::make_driver(nullptr, check_cuda_target); });
}

struct Registry {
    std::mutex mutex;
    /// By falling priority.
    std::vector<BackendEntry> entries{{"cuda", open_cuda, 200}, {"vulkan", vulkan::open_driver, 100}};
};

Registry& registry() {
    static Registry* const instance = new Registry;
    return *instance;
}

std::vector<BackendEntry> registered() {
    const std::scoped_lock lock(registry().mutex);
    return registry().entries;
}

std::vector<BackendEntry> candidates(const BackendOptions& options) {
    std::vector<BackendEntry> entries = registered();
    const std::string name = options.name.empty() ? os::environment("INGOT_BACKEND").value_or("") : options.name;
    std::erase_if(entries,
                  [&](const BackendEntry& entry) { return name.empty() ? entry.priority < 0 : entry.name != name; });
    if (entries.empty()) {
        std::string known;
        for (const std::string& each : backend_names()) {
            known += (known.empty() ? "" : ", ") + each;
        }
        fail(ErrorCode::invalid_argument, "there is no backend \"{}\"{}; there are: {}", name,
             options.name.empty() ? " (from INGOT_BACKEND)" : "", known);
    }
    return entries;
}

}  // namespace

Result<void> register_backend(BackendEntry entry) {
    return guarded([&] {
        if (entry.name.empty() || !entry.open) {
            fail(ErrorCode::invalid_argument, "a backend needs a name and a function that opens it");
        }
        const std::scoped_lock lock(registry().mutex);
        std::vector<BackendEntry>& entries = registry().entries;
        if (std::ranges::find(entries, entry.name, &BackendEntry::name) != entries.end()) {
            fail(ErrorCode::invalid_argument, "a backend called \"{}\" is already registered", entry.name);
        }
        const auto place = std::ranges::upper_bound(entries, entry.priority, std::greater(), &BackendEntry::priority);
        entries.insert(place, std::move(entry));
    });
}

std::vector<std::string> backend_names() {
    std::vector<std::string> names;
    for (BackendEntry& entry : registered()) {
        names.push_back(std::move(entry.name));
    }
    return names;
}

void select_backend(BackendOptions options, const std::function<void(const std::shared_ptr<GpuBackend>&)>& use) {
    options.validation = options.validation || os::environment("INGOT_VALIDATION").value_or("0") != "0";
    const std::vector<BackendEntry> entries = candidates(options);
    Error error{ErrorCode::unavailable, "no backend could be opened"};
    for (const BackendEntry& entry : entries) {
        const Result<void> used = guarded([&] {
            const auto backend = std::make_shared<GpuBackend>(unwrap(entry.open(options)));
            if (backend->adapters().empty()) {
                fail(ErrorCode::unavailable, "it has no adapter");
            }
            use(backend);
        });
        if (used) {
            return;
        }
        error.message += fmt::format("\n  {}: {}", entry.name, used.error().message);
        error.code = used.error().code != ErrorCode::unavailable ? used.error().code : error.code;
    }
    throw Failure(error);
}

Result<std::shared_ptr<GpuBackend>> open_backend(const BackendOptions& options) {
    return guarded([&] {
        std::shared_ptr<GpuBackend> opened;
        select_backend(options, [&](const auto& backend) { opened = backend; });
        return opened;
    });
}

Result<std::shared_ptr<GpuBackend>> adopt_cuda(const CudaAdoption& engine) {
    return guarded([&] { return std::make_shared<GpuBackend>(cuda::make_driver(&engine, check_cuda_target)); });
}

}  // namespace ingot
