#pragma once

#include <ingot/buffer.hpp>
#include <ingot/reflection.hpp>
#include <ingot/scheme_resources.hpp>

#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ingot {

namespace detail {
struct NodeState;
using NodeParameters = std::list<std::pair<NodeState*, std::string>>;
}  // namespace detail

/// Lets a type of your own be bound as a tensor is: its buffer can change, and it can refuse a parameter. Dispatches,
/// nodes, deposits and withdrawals take a source, and keep the buffer that it gives alive. A source and the schemes
/// that use it are for one thread at a time.
class INGOT_API BufferSource {
public:
    BufferSource() = default;
    BufferSource(const BufferSource&) = delete;
    BufferSource(BufferSource&&) = delete;
    BufferSource& operator=(const BufferSource&) = delete;
    BufferSource& operator=(BufferSource&&) = delete;
    virtual ~BufferSource() = default;

    /// The buffer or view that the source stands for now.
    virtual Result<Buffer> buffer() const = 0;
    /// The transient that the source stands for now, if any. A scheme then takes that, and does not call `buffer`.
    virtual std::optional<Transient> as_transient() const { return std::nullopt; }
    /// Returns an error if the named parameter of the shader cannot take the buffer.
    virtual Result<void> check(const Reflection& /*reflection*/, std::string_view /*parameter*/) const { return {}; }
    /// The size of what a `GpuLength` counts, if it gives none itself. Zero stands for the buffer's stride.
    virtual std::uint64_t element_size() const { return 0; }

    /// Call this when `buffer` would give another buffer, or `as_transient` another transient. Each node that has
    /// the source then binds the new one. Deposits and withdrawals ask for the buffer at every submission.
    void moved() const;

private:
    friend class Node;

    mutable detail::NodeParameters users_;
};

}  // namespace ingot
