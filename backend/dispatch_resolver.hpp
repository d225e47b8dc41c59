#pragma once

#include "backend/device_core.hpp"
#include "commands/recording.hpp"

#include <string>
#include <vector>

namespace ingot {

/// Checks a list's dispatches, and encodes their arguments as each pipeline's layout says.
class DispatchResolver {
public:
    DispatchResolver(const DeviceCore& device, const Recording& recording, Job& job)
        : device_(device), recording_(recording), job_(job), work_(*job.work) {}

    void add(const command::Direct& dispatch);
    void add(const command::Indirect& dispatch);
    void add(const command::Batch& batch);
    void add(const command::Native& native);

private:
    /// A binding after its checks: a buffer, a value in the recording, a texture, a sampler, or none.
    struct Bound {
        const BufferRecord* buffer = nullptr;
        std::span<const std::byte> value;
        const TextureRecord* texture = nullptr;
        const Sampler* sampler = nullptr;

        const ResourceRecord* resource() const {
            return buffer != nullptr ? static_cast<const ResourceRecord*>(buffer) : texture;
        }
    };

    struct Stated {
        const ResourceRecord* resource = nullptr;
        bool writes = false;
        /// Whether a parameter has touched all of it that the shader can reach.
        bool is_touched = false;
    };

    void check_uses(const command::Kernel& kernel);
    /// Adds what `check_uses` left, and says whether that declares anything beyond the bindings.
    bool touch_uses(const command::Kernel& kernel);
    const PipelineRecord& begin(const command::Kernel& kernel);
    /// Whether there is anything to run.
    bool check_groups(Groups groups) const;
    void check_arguments(const PipelineRecord& pipeline, const command::Arguments& arguments);
    Bound check_binding(const BindingRule& rule, const command::Binding& binding) const;
    Bound check_image(const BindingRule& rule, const command::Binding& binding) const;
    /// Refuses a linear filter beside a texture that the device cannot filter.
    void check_filters(const PipelineRecord& pipeline) const;
    /// Refuses a broadcast whose bytes the dispatch can write.
    void check_broadcasts(const PipelineRecord& pipeline) const;
    /// These two work on what `check_arguments` left.
    void touch(const PipelineRecord& pipeline, bool heed_stated);
    void encode(const PipelineRecord& pipeline, const command::Kernel& kernel, const command::Arguments& arguments,
                Work::Bytes root);
    /// Starts the context of a dispatch or a batch, if its pipeline takes one.
    void watch(const PipelineRecord& pipeline, const command::Kernel& kernel);
    /// A bit for each slot that the dispatch may reach; none if it may reach any.
    std::vector<std::uint64_t> declared_slots(const command::Kernel& kernel) const;
    /// Gives the context to the arguments that `check_arguments` left.
    Work::Bytes add_context(const PipelineRecord& pipeline, const command::Kernel& kernel);
    driver::Kernel finish(const PipelineRecord& pipeline, const command::Kernel& kernel, Work::Bytes arguments);
    driver::Kernel encode_one(const PipelineRecord& pipeline, const command::Kernel& kernel,
                              const command::Arguments& arguments);

    const DeviceCore& device_;
    const Recording& recording_;
    Job& job_;
    Work& work_;
    std::vector<Bound> bound_;
    std::vector<const ResourceRecord*> handled_;
    std::vector<Stated> stated_;
    /// What the parameters were given, if the shader reaches further and something is stated. Stating the access to one
    /// of these declares nothing of that reach.
    std::vector<const ResourceRecord*> given_;
    std::vector<Work::Bytes> blocks_;
    driver::Location fault_;
    driver::Location prints_;
};

}  // namespace ingot
