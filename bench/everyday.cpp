#include "bench/everyday.hpp"

#include "support/failure.hpp"

namespace ingot::bench::everyday {
namespace {

constexpr const char* shader =
#include "everyday.slang.inc"
    ;

constexpr int launches = 16;

class KernelSide final : public Side {
public:
    /// `run` launches the kernel some times, and waits.
    KernelSide(std::function<void(int times)> run, Check check) : run_(std::move(run)), check_(std::move(check)) {}

    void verify() override {
        run_(1);
        check_();
    }

    Microseconds sample() override {
        // The GPU may have to switch from the other side's context, which is no part of the kernel's time.
        run_(1);
        return timed([&] { run_(launches); }) / launches;
    }

private:
    std::function<void(int times)> run_;
    Check check_;
};

}  // namespace

std::unique_ptr<Side> ingot_side(const Device& device, const PipelineOptions& options, std::vector<Binding> bindings,
                                 Groups groups, Check check) {
    const auto pipeline = std::make_shared<ComputePipeline>(
        unwrap(device.create_pipeline({.source = shader, .path = "everyday.slang"}, options)));
    auto run = [device, pipeline, bindings = std::move(bindings), groups, list = CommandList()](int times) mutable {
        list.reset();
        list.set_pipeline(*pipeline).bind(bindings);
        for (int i = 0; i < times; ++i) {
            list.dispatch(groups);
        }
        submit_and_wait(device, list);
    };
    return std::make_unique<KernelSide>(std::move(run), std::move(check));
}

std::unique_ptr<Side> cuda_side(const Cuda& cuda, std::function<void()> launch, Check check) {
    auto run = [&cuda, launch = std::move(launch)](int times) {
        for (int i = 0; i < times; ++i) {
            launch();
        }
        cuda.synchronize();
    };
    return std::make_unique<KernelSide>(std::move(run), std::move(check));
}

}  // namespace ingot::bench::everyday
