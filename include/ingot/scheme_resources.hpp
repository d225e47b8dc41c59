#pragma once

/// What a scheme's nodes can be given. These objects are shared references: a copy refers to the same object. Each
/// object and the schemes that use it are for one thread at a time.

#include <ingot/device.hpp>
#include <ingot/value.hpp>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <variant>

namespace ingot {

class Resource;
class Transient;

namespace detail {
struct TransientState;
struct PairState;
struct ParameterState;
struct RepeatState;

struct PairSide {
    std::shared_ptr<PairState> pair;
    bool next = false;
};
using PairObjects = std::array<std::variant<Buffer, Texture, Transient>, 2>;
INGOT_API const PairObjects& objects_of(const PairSide& side);
using ResourceSource = std::variant<BufferHandle, TextureHandle, std::shared_ptr<TransientState>, PairSide>;
inline const ResourceSource& source_of(const Resource& resource);
}  // namespace detail

struct TransientDesc {
    std::uint64_t size = 0;
    /// As in `BufferDesc`.
    std::uint32_t stride = 0;
    /// Whether the transient starts each submission as zeros. Otherwise its contents are undefined until a node writes
    /// them. The zeros cost nothing if the first node that uses the transient copies or fills all of it, or binds or
    /// declares it with `Access::overwrite`, or if fusion proves that the node writes all of it.
    bool zeroed = true;
    std::string name{};
};

/// A buffer that exists only within a submission, or a view of one. Transients that can never be in use at once share
/// memory.
class INGOT_API Transient {
public:
    /// What the transient was created with, and its present size.
    TransientDesc desc() const;
    /// The size in bytes.
    std::uint64_t size() const;
    /// Resizes the transient to a size in bytes, or a count of `T`s, from the next submission on. A view keeps its
    /// offset.
    void resize(std::uint64_t size) const;
    template <class T>
    void resize(std::uint64_t count) const {
        resize(detail::size_in_bytes<T>(count));
    }

    /// A range of the transient, which can be used wherever a transient can. A size of `to_end` follows the transient's
    /// resizes. `submit` refuses a view that does not lie inside the transient, or inside the range that its parent
    /// view had when the view was made.
    Transient view(const ViewDesc& desc) const;
    /// The transient that this is a view of, or else this transient. Its memory starts at a multiple of 256 bytes.
    Transient whole() const;
    /// Where this starts in `whole`, in bytes.
    std::uint64_t offset() const;

    /// Whether both refer to the same transient or view.
    friend bool operator==(const Transient& a, const Transient& b) { return a.state_.get() == b.state_.get(); }

private:
    friend class Scheme;
    friend class Resource;
    explicit Transient(std::shared_ptr<detail::TransientState> state) : state_(std::move(state)) {}

    detail::Shared<detail::TransientState> state_;
};

/// A buffer, texture or view, a transient, or one side of a ping-pong pair. A `Resource` keeps a pair alive, but no
/// other buffer or texture.
class Resource {
public:
    Resource(BufferHandle buffer) : source_(buffer) {}
    Resource(const Buffer& buffer) : source_(buffer.handle()) {}
    Resource(TextureHandle texture) : source_(texture) {}
    Resource(const Texture& texture) : source_(texture.handle()) {}
    Resource(const Transient& transient) : source_(transient.state_) {}
    Resource(const Resource&) = default;
    Resource& operator=(const Resource&) = default;
    ~Resource() = default;

private:
    friend class PingPong;
    friend const detail::ResourceSource& detail::source_of(const Resource& resource);
    explicit Resource(detail::PairSide side) : source_(std::move(side)) {}

    detail::ResourceSource source_;
};

inline const detail::ResourceSource& detail::source_of(const Resource& resource) { return resource.source_; }

/// Two buffers, transients or textures that trade places at each `Scheme::swap`. The pair keeps both sides alive. The
/// choice of current side carries over from one submission to the next, in every scheme that uses the pair.
class INGOT_API PingPong {
public:
    /// `first` starts as the current side.
    PingPong(const Buffer& first, const Buffer& second);
    PingPong(const Texture& first, const Texture& second);
    /// A transient carries nothing over, so a pair that has one starts every submission with `first` as its current
    /// side.
    PingPong(const Transient& first, const Transient& second);
    PingPong(const Transient& first, const Buffer& second);
    /// If a submission ends with the transient as the current side, its last step copies the transient into the buffer,
    /// so that the current data carries over. Both sides must then have the same size.
    PingPong(const Buffer& first, const Transient& second);

    /// These create a pair of new buffers or textures that start alike, from the arguments that `Device`'s calls take.
    static Result<PingPong> create_buffers(const Device& device, const BufferDesc& desc);
    template <class T>
    static Result<PingPong> create_buffers(const Device& device, std::uint64_t count, const BufferDesc& desc = {}) {
        return twice([&] { return device.create_buffer<T>(count, desc); });
    }
    template <Elements Range>
    static Result<PingPong> create_buffers(const Device& device, const Range& data, const BufferDesc& desc = {}) {
        return twice([&] { return device.create_buffer(data, desc); });
    }
    template <class T>
    static void create_buffers(const Device& device, std::initializer_list<T> data,
                               const BufferDesc& desc = {}) = delete;
    static Result<PingPong> create_textures(const Device& device, const TextureDesc& desc);

    /// These name the side that is current, and the other side, at the node's position in the scheme.
    Resource current() const { return Resource(detail::PairSide{state_, false}); }
    Resource next() const { return Resource(detail::PairSide{state_, true}); }

    /// These return the side that is current after the submissions so far, for the host and for command lists. A pair
    /// of a buffer and a transient gives its buffer. Asking a pair for a kind of resource that it lacks stops the
    /// program.
    Buffer buffer() const;
    Texture texture() const;

private:
    friend class Scheme;

    template <class Create>
    static Result<PingPong> twice(const Create& create) {
        const auto first = create();
        if (!first) {
            return first.error();
        }
        const auto second = create();
        if (!second) {
            return second.error();
        }
        return PingPong(first.value(), second.value());
    }

    detail::Shared<detail::PairState> state_;
};

/// A value that any number of nodes can be set to. One call of `set` changes the value in all those nodes.
class INGOT_API SchemeParameter {
public:
    explicit SchemeParameter(const Value& value);

    void set(const Value& value) const;

private:
    friend class Node;

    detail::Shared<detail::ParameterState> state_;
};

/// The number of the round, from 0, that a repeated group is in. Nodes inside the group can be set to it.
class Iteration {
private:
    friend class Repeat;
    friend class Node;
    explicit Iteration(std::shared_ptr<detail::RepeatState> state) : state_(std::move(state)) {}

    detail::Shared<detail::RepeatState> state_;
};

/// A repeated group of nodes.
class INGOT_API Repeat {
public:
    Iteration index() const { return Iteration(state_); }
    /// Sets the number of rounds, or their maximum if the GPU counts them. The next submission records the scheme
    /// again.
    void set_count(std::uint32_t count) const;

private:
    friend class Scheme;
    explicit Repeat(std::shared_ptr<detail::RepeatState> state) : state_(std::move(state)) {}

    detail::Shared<detail::RepeatState> state_;
};

/// A number of rounds that the GPU reads, as one `uint`, when it gets to the group. A count above `max` is taken as
/// `max`.
struct GpuCount {
    GpuCount(const Resource& source, std::uint64_t source_offset, std::uint32_t most)
        : buffer(source), offset(source_offset), max(most) {}

    Resource buffer;
    std::uint64_t offset;
    std::uint32_t max;
};

/// A `uint` that the GPU reads to decide whether nodes run. It is set unless it is zero.
struct GpuFlag {
    explicit GpuFlag(const Resource& source, std::uint64_t source_offset = 0) : buffer(source), offset(source_offset) {}

    Resource buffer;
    std::uint64_t offset;
};

/// The length of a withdrawal, which the GPU reads as one `uint` at the end of each submission. It counts elements of
/// `element_size` bytes. An `element_size` of zero stands for the stride of the buffer that is withdrawn.
struct GpuLength {
    explicit GpuLength(const Resource& source, std::uint64_t source_offset = 0, std::uint64_t bytes_each = 0)
        : buffer(source), offset(source_offset), element_size(bytes_each) {}

    Resource buffer;
    std::uint64_t offset;
    std::uint64_t element_size;
};

}  // namespace ingot
