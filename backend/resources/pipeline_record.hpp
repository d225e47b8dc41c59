#pragma once

#include "backend/resources/pipeline_variants.hpp"
#include "backend/resources/records.hpp"
#include "slang/ir/thread_accesses.hpp"
#include "support/texture_format.hpp"

#include <ingot/driver.hpp>

#include <memory>
#include <string>
#include <vector>

namespace ingot {

/// What a buffer or texture must be like to reach a shader through one binding or one handle in the user words.
struct BindingRule {
    const Parameter* parameter = nullptr;
    const DataType* type = nullptr;
    /// Zero if any will do.
    std::uint32_t stride = 0;
    std::uint32_t alignment = 1;
    std::uint32_t least_size = 0;
    bool writes = false;
    /// For a handle, which word holds it.
    std::uint32_t word = 0;
    /// Zero unless it takes a texture.
    std::uint32_t dimensions = 0;
    bool layered = false;
    bool cube = false;
    /// Of the shader's texels: `real`, `uint` or `sint`.
    ChannelType texel_type = ChannelType::real;
    bool loads = false;

    /// Whether the shader looks the texture up by its bindless index.
    bool takes_index() const { return parameter->kind == ParameterKind::value || parameter->table_length != 0; }

    void check(const BufferRecord& buffer) const {
        const BufferKind kind = buffer.storage->kind;
        const bool allowed = kind == BufferKind::scattered || (kind == BufferKind::broadcast && !writes);
        const bool strides_agree = stride == 0 || buffer.stride == 0 || stride == buffer.stride;
        if (!allowed || !strides_agree || (buffer.address() & (alignment - 1)) != 0 || buffer.size() < least_size ||
            !buffer.fits()) [[unlikely]] {
            refuse(buffer);
        }
    }
    void check(const TextureRecord& texture, const AdapterInfo& adapter) const;

private:
    [[noreturn]] void refuse(const BufferRecord& buffer) const;
};

/// What a pipeline is compiled from. The mutex of a reload guards it.
struct PipelineSource {
    std::shared_ptr<const ShaderDesc> shader;
    PipelineOptions options;
    /// The files that the last compile looked for, with the hashes that they had then.
    std::map<std::string, std::string> files{};
    /// Of each code that has been in use, since users and dispatches refer to them. Any thread can read the latest.
    std::vector<std::shared_ptr<const Reflection>> reflections{};
    std::atomic<const Reflection*> latest_reflection{};

    void publish(const std::shared_ptr<const Reflection>& reflection) {
        latest_reflection = reflections.emplace_back(reflection).get();
    }
};

class PackFile;

/// What one code of a pipeline came from. A reload changes only the `PipelineSource`.
struct PipelineOrigin {
    /// For code from a pack, this has only the pack's first bytes.
    std::shared_ptr<const ShaderDesc> shader;
    PipelineOptions options;
    /// It stays in use, for the kernels that the code's dispatches need.
    std::shared_ptr<const PackFile> pack{};
};

/// A compiled pipeline, with its parameters in the form that dispatches are checked against. Only its variants change.
struct PipelineRecord : Watchable, PipelineOrigin {
    PipelineRecord(CompiledShader code, std::shared_ptr<PipelineSource> own_source, const PipelineOrigin& origin,
                   std::unique_ptr<driver::Pipeline> pipeline);

    std::shared_ptr<PipelineSource> source;
    ThreadAccesses accesses;
    std::string name;
    std::shared_ptr<const Reflection> reflection;
    ArgumentLayout arguments;
    std::unique_ptr<driver::Pipeline> native;
    mutable PipelineVariants variants;
    /// One for each binding.
    std::vector<BindingRule> bindings;
    std::vector<BindingRule> handles;
    /// The parameters that are a single bool, whose byte says whether their word is other than zero.
    std::vector<ArgumentLayout::Value> bools;
    bool has_broadcasts = false;
    bool takes_context = false;
    /// By hash.
    std::map<std::uint32_t, std::string> print_formats;
};

/// Throws if the device cannot run groups of this shader's size.
void check_group_size(const Reflection& reflection, const Limits& limits);

}  // namespace ingot
