#include "backend/resources/fused_kernels.hpp"

namespace ingot {

FusedKernel::~FusedKernel() {
    if (is_finished_ && pipeline_ && !scheduler_.is_inherited()) {
        static_cast<void>(guarded([&] { resources_.destroy(pipeline_.value()); }));
    }
}

FusedKernels::~FusedKernels() {
    const std::scoped_lock lock(mutex_);
    waiting_.clear();
}

std::shared_ptr<const FusedKernel> FusedKernels::request(const FusedKey& key) {
    Identity identity{{}, key.is_indirect};
    for (const auto& [pipeline, shape] : key.parts) {
        identity.first.emplace_back(pipeline.get(), shape);
    }
    std::shared_ptr<FusedKernel> kernel;
    const std::scoped_lock lock(mutex_);
    if (known_.size() >= sweep_at_) {
        std::erase_if(known_, [](const auto& each) { return each.second.expired(); });
        sweep_at_ = (2 * known_.size()) + 64;
    }
    std::weak_ptr<FusedKernel>& known = known_[identity];
    kernel = known.lock();
    if (kernel) {
        return kernel;
    }
    if (!is_working_) {
        worker_ = std::jthread([this] {
            while (const std::shared_ptr<FusedKernel> taken = next()) {
                compile(*taken);
            }
        });
        is_working_ = true;
    }
    kernel = std::make_shared<FusedKernel>(resources_, scheduler_, key);
    known = waiting_.emplace_back(kernel);
    return kernel;
}

void FusedKernels::wait_for(const FusedKernel& kernel) {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return kernel.is_finished(); });
}

std::shared_ptr<FusedKernel> FusedKernels::next() {
    std::shared_ptr<FusedKernel> kernel;
    const std::scoped_lock lock(mutex_);
    for (; !kernel && !waiting_.empty(); waiting_.pop_front()) {
        kernel = waiting_.front().lock();
    }
    is_working_ = kernel != nullptr;
    return kernel;
}

void FusedKernels::compile(FusedKernel& kernel) {
    kernel.pipeline_ = guarded([&] {
        std::vector<FusedPart> parts;
        PipelineOptions options{.float_mode = kernel.key.parts[0].pipeline->options.float_mode,
                                .prepare_indirect = kernel.key.is_indirect};
        for (const auto& [pipeline, shape] : kernel.key.parts) {
            parts.push_back({*pipeline->shader, pipeline->options, pipeline->accesses.digest, shape});
            options.name += (options.name.empty() ? "" : "+") + pipeline->name;
        }
        return pipelines_.create_fused(std::move(parts), options);
    });
    const std::scoped_lock lock(mutex_);
    kernel.is_finished_ = true;
    finished_.notify_all();
}

}  // namespace ingot
