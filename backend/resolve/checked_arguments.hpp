#pragma once

#include "backend/resolve/resolution.hpp"
#include "commands/recording.hpp"

namespace ingot {

/// One dispatch's arguments, once they are known to suit its pipeline.
class CheckedArguments {
public:
    /// A binding: bytes of a buffer, a value, a texture, a sampler, or none. A table is a buffer or a value.
    struct Bound {
        const ResourceRecord* resource = nullptr;
        /// Of a buffer, or the levels of a texture.
        BufferSpan span;
        std::span<const std::byte> value;
        const TextureRecord* texture = nullptr;
        const Sampler* sampler = nullptr;

        bool is_buffer() const { return resource != nullptr && texture == nullptr; }
    };

    /// What a handle among the words, or an element of a table, leads to.
    struct Handled {
        const ResourceRecord* resource = nullptr;
        const BindingRule* rule = nullptr;
    };

    explicit CheckedArguments(Resolution& resolution) : resolution_(resolution) {}

    /// Replaces what it has, or throws.
    void check(const PipelineRecord& pipeline, const ArgumentsView& arguments);

    /// One for each of the pipeline's `bindings`.
    std::span<const Bound> bound() const { return bound_; }
    /// A null handle has none.
    std::span<const Handled> handled() const { return handled_; }
    std::span<const std::uint32_t> words() const { return words_; }

private:
    Bound check_binding(const BindingRule& rule, const command::Binding& binding, std::span<const std::byte> bytes);
    Bound check_words(const BindingRule& rule, const command::BufferWords& words);
    Bound check_image(const BindingRule& rule, const command::Binding& binding);
    Bound check_table(const BindingRule& rule, const command::Binding& binding, std::span<const std::byte> bytes);
    /// Refuses a linear filter beside a texture that the device cannot filter.
    void check_filters(const PipelineRecord& pipeline) const;
    /// Refuses a broadcast whose bytes the dispatch can write.
    void check_broadcasts(const PipelineRecord& pipeline) const;

    Resolution& resolution_;
    std::pmr::vector<Bound> bound_{resolution_.arena()};
    std::pmr::vector<Handled> handled_{resolution_.arena()};
    std::span<const std::uint32_t> words_;
};

}  // namespace ingot
