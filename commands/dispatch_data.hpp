#pragma once

/// A dispatch whose parameters are set by name, as `Dispatch` and a graph's nodes both hold it.

#include "commands/recording.hpp"

#include <ingot/reflection.hpp>
#include <ingot/value.hpp>

#include <functional>
#include <variant>
#include <vector>

namespace ingot {

using AnyHandle = std::variant<BufferHandle, TextureHandle>;

/// What work reaches besides its parameters, or how it uses those.
struct Declarations {
    std::vector<SetUse> sets;
    std::vector<BufferUse> buffers;
    std::vector<TextureUse> textures;

    bool empty() const { return sets.empty() && buffers.empty() && textures.empty(); }
    void add(const AnyHandle& resource, Access access);
    DispatchOptions options(std::string_view label) const { return {label, sets, buffers, textures}; }
};

struct DispatchData {
    /// A resource that was given to a handle, whose bindless index is at byte `offset` of the words.
    struct HandleBinding {
        AnyHandle resource;
        std::uint32_t offset = 0;
        bool writes = false;
    };

    PipelineHandle pipeline;
    /// Whoever holds this keeps the pipeline alive.
    const Reflection* reflection = nullptr;
    std::vector<command::Binding> bindings;
    /// The user words, then room for each broadcast's value, and then the tables.
    std::vector<std::uint32_t> words;
    std::vector<HandleBinding> handles;
    Declarations declared;
    std::variant<std::monostate, Groups, CountsBuffer> size;

    ArgumentsView arguments() const {
        return {bindings, std::span(words).first(reflection->word_count), std::as_bytes(std::span(words))};
    }
    /// Replaces a value with a number, or with bytes of its size. False, with nothing changed, for any other parameter
    /// or value, and if handles are bound. The caller must know that the shader follows no handle or pointer.
    bool set_plain_value(std::string_view name, const Value& value);
    void set_index(const HandleBinding& handle, BindlessIndex index) { words[handle.offset / 4] = index.bits; }
};

/// Fills in a `DispatchData` by name. Each call throws if its parameter cannot take what it is given.
class DispatchBuilder {
public:
    /// Gives a resource's bindless index. The caller may give a null index, and call `set_index` later.
    using IndexOf = std::function<BindlessIndex(const AnyHandle&)>;

    DispatchBuilder(PipelineHandle pipeline, const Reflection& reflection);

    void bind(std::string_view name, const AnyHandle& resource, const IndexOf& index_of);
    void bind(std::string_view name, const Sampler& sampler);
    void bind(std::string_view name, const command::BufferWords& words);
    void set(std::string_view name, const Value& value);
    void set_threads(std::uint64_t x, std::uint64_t y, std::uint64_t z);
    /// Throws the first thing that is still missing. A reload may have changed which parameters the code uses.
    void check(const Reflection& reflection) const;

    DispatchData data;

private:
    /// Returns the offset of the bytes in the words.
    std::uint32_t store(std::string_view name, const ParameterPart& part, std::span<const std::byte> bytes);
    std::uint32_t start_value(const Parameter& broadcast);
    /// Sets an element of a table, which grows as needed, and returns its offset in the words.
    std::uint32_t store_element(const ParameterPart& element, std::uint32_t word);

    /// For each byte of the words.
    std::vector<bool> is_set_;
};

/// Throws, with the names that there are, if the shader has no such parameter.
ParameterPart find_parameter(const Reflection& reflection, std::string_view name);
/// "table[3]", or "table[3].sampler".
std::string element_name(const Parameter& table, std::uint32_t index);
/// Throws if a member is none of its type's values.
void check_sampler(const Sampler& sampler);
/// Whether the shader can write the resource that is bound to this binding or handle.
bool may_write(const Reflection& reflection, const ParameterPart& part);

/// The dispatch must have passed its `check`.
const DispatchData& data_of(const Dispatch& dispatch);

}  // namespace ingot
