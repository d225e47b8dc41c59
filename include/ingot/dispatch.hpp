#pragma once

#include <ingot/buffer_source.hpp>
#include <ingot/command_list.hpp>
#include <ingot/compute_pipeline.hpp>
#include <ingot/value.hpp>

#include <cstdint>
#include <memory>
#include <string_view>

namespace ingot {

class Tensor;
struct DispatchData;

/// One dispatch with its parameters set by name, to give to `CommandList::add`:
///
///     list.add(Dispatch{saxpy}.bind("x", x).bind("y", y).set("a", 2.0F).threads(count));
///
/// A dispatch remembers its first mistake. `check` returns the mistake, and so does the `submit` of any list that the
/// dispatch was added to. A dispatch keeps its pipeline and tensors alive, but no buffer. Use it from one thread at a
/// time.
class INGOT_API Dispatch {
public:
    explicit Dispatch(const ComputePipeline& pipeline);
    Dispatch(const Dispatch& other);
    Dispatch(Dispatch&& other) noexcept;
    Dispatch& operator=(const Dispatch& other);
    Dispatch& operator=(Dispatch&& other) noexcept;
    ~Dispatch();

    /// Gives a buffer to a buffer, broadcast or handle parameter.
    Dispatch& bind(std::string_view name, BufferHandle buffer);
    /// Binds a contiguous tensor at its current offset. A parameter of scalars, vectors or matrices must be of the
    /// tensor's type; to reinterpret its bits, bind `Tensor::buffer`.
    Dispatch& bind(std::string_view name, const Tensor& tensor);
    /// Binds the buffer that the source gives now, and keeps that buffer alive.
    Dispatch& bind(std::string_view name, const BufferSource& source);
    /// Gives a texture to a texture or `BindlessTexture` parameter.
    Dispatch& bind(std::string_view name, TextureHandle texture);
    Dispatch& bind(std::string_view name, const Sampler& sampler);

    /// Sets a value or a broadcast, or one field of either ("light.color"). Structs are laid out as in C++.
    Dispatch& set(std::string_view name, const Value& value);

    /// Declares buffers that the dispatch reaches through pointers, or through handles that are not parameters. Calls
    /// add up.
    Dispatch& uses(ResourceSetHandle set, Access access = Access::read_write);
    /// Declares a single buffer in the same way. If the buffer is bound, `access` replaces the access from reflection.
    Dispatch& uses(BufferHandle buffer, Access access = Access::read_write);
    Dispatch& uses(TextureHandle texture, Access access = Access::read_write);
    Dispatch& label(std::string_view label);

    Dispatch& groups(std::uint32_t x, std::uint32_t y = 1, std::uint32_t z = 1);
    /// Rounds up to whole groups, and the extra threads run too. Their accesses past a buffer's end do nothing.
    Dispatch& threads(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1);
    /// Takes the group counts from a buffer, as `CommandList::dispatch_indirect` does.
    Dispatch& indirect(BufferHandle counts, std::uint64_t offset = 0);
    /// Takes one, two or three numbers of threads from a buffer, as `CommandList::dispatch_indirect_threads` does. The
    /// extra threads of the last group run too.
    Dispatch& indirect_threads(BufferHandle counts, std::uint64_t offset = 0, std::uint32_t axes = 1);

    /// Returns the first mistake so far, or else the first thing that is still missing.
    Result<void> check() const;

private:
    friend class CommandList;
    friend const DispatchData& data_of(const Dispatch& dispatch);
    struct State;

    template <class Step>
    Dispatch& attempt(const Step& step);

    ComputePipeline pipeline_;
    /// Null once the dispatch has been moved from.
    std::unique_ptr<State> state_;
};

}  // namespace ingot
