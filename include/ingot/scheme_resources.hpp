#pragma once

/// What a scheme's nodes can be given. Copies of each of these objects are the same object.

#include <ingot/buffer.hpp>
#include <ingot/texture.hpp>
#include <ingot/value.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>

namespace ingot {

namespace detail {
struct TransientState;
struct PairState;
struct ParameterState;
struct RepeatState;
}  // namespace detail

struct TransientDesc {
    std::uint64_t size = 0;
    /// As in `BufferDesc`.
    std::uint32_t stride = 0;
    /// Whether it starts each submission as zeros. Otherwise its contents are undefined until a node writes them.
    bool zeroed = false;
    std::string name{};
};

/// A buffer that exists only within a submission. Those that can never be in use at once share memory.
class INGOT_API Transient {
public:
    std::uint64_t size() const;
    /// In bytes, from the next submission on.
    void resize(std::uint64_t size) const;

private:
    friend class Scheme;
    friend class Resource;
    explicit Transient(std::shared_ptr<detail::TransientState> state) : state_(std::move(state)) {}

    std::shared_ptr<detail::TransientState> state_;
};

/// A buffer, texture or view, a transient, or one side of a ping-pong pair. It keeps no buffer or texture alive.
class Resource {
public:
    struct Side {
        std::shared_ptr<detail::PairState> pair;
        bool next = false;
    };
    using Source = std::variant<BufferHandle, TextureHandle, std::shared_ptr<detail::TransientState>, Side>;

    Resource(BufferHandle buffer) : source_(buffer) {}
    Resource(const Buffer& buffer) : source_(buffer.handle()) {}
    Resource(TextureHandle texture) : source_(texture) {}
    Resource(const Texture& texture) : source_(texture.handle()) {}
    Resource(const Transient& transient) : source_(transient.state_) {}

    const Source& source() const { return source_; }

private:
    friend class PingPong;
    explicit Resource(Side side) : source_(std::move(side)) {}

    Source source_;
};

/// Two buffers or textures that trade places at each `Scheme::swap`. It keeps them alive. Which one is current carries
/// over from one submission to the next, in every scheme that uses the pair.
class INGOT_API PingPong {
public:
    /// `first` starts as the current side.
    PingPong(const Buffer& first, const Buffer& second);
    PingPong(const Texture& first, const Texture& second);

    /// Whichever buffer is current, or is the other one, where the node stands in the scheme.
    Resource current() const { return Resource(Resource::Side{state_, false}); }
    Resource next() const { return Resource(Resource::Side{state_, true}); }

    /// The one that is current after the submissions so far, for the host and for command lists. Asking a pair for
    /// the kind that it does not hold stops the program.
    Buffer buffer() const;
    Texture texture() const;

private:
    friend class Scheme;

    std::shared_ptr<detail::PairState> state_;
};

/// One value that any number of nodes are set to, and that one call changes in all of them.
class INGOT_API SchemeParameter {
public:
    explicit SchemeParameter(const Value& value);

    void set(const Value& value) const;

private:
    friend class Node;

    std::shared_ptr<detail::ParameterState> state_;
};

/// The number of the round, from 0, that a repeated group is in. Nodes inside the group can be set to it.
class Iteration {
private:
    friend class Repeat;
    friend class Node;
    explicit Iteration(std::shared_ptr<detail::RepeatState> state) : state_(std::move(state)) {}

    std::shared_ptr<detail::RepeatState> state_;
};

/// A repeated group of nodes.
class INGOT_API Repeat {
public:
    Iteration index() const { return Iteration(state_); }
    /// The number of rounds, or their maximum if the GPU counts them. The next submission records the scheme again.
    void set_count(std::uint32_t count) const;

private:
    friend class Scheme;
    explicit Repeat(std::shared_ptr<detail::RepeatState> state) : state_(std::move(state)) {}

    std::shared_ptr<detail::RepeatState> state_;
};

/// A number of rounds that the GPU reads, as one `uint`, when it gets to the group. A larger one counts as `max`.
struct GpuCount {
    Resource buffer;
    std::uint64_t offset = 0;
    std::uint32_t max = 0;
};

}  // namespace ingot
