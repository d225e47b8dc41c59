#pragma once

#include "slang/ir/builder.hpp"

#include <ingot/compiler.hpp>

namespace ingot::ir {

/// What a target allows of the bytes that come with a launch.
struct ArgumentRules {
    std::uint32_t most_bytes = 128;
    /// Whether each thread may read another place in them.
    bool can_be_indexed = false;
    /// What their size, with the images' words, is a multiple of.
    std::uint32_t granularity = 4;
};

/// How a load or store by address relates to other threads.
enum class Sharing {
    plain,
    coherent,  ///< Other groups see it.
    constant,  ///< Nothing writes the memory while the launch, or the one before it, runs.
};

/// A pointer to a `type` at a 64-bit address.
Value pointer_at(Builder& builder, Type type, Value address, Sharing sharing = Sharing::plain);
/// The sharing that `pointer_at` gave a pointer.
Sharing sharing_of(Value pointer);
Value load_at(Builder& builder, Type type, Value address, Sharing sharing);

/// Gives each input of a dispatch its place when the code first reads it. Block 0 is one array of words in the push
/// constants, and what does not fit there goes to block 1, in device memory.
class Arguments {
public:
    using Place = ArgumentLayout::Place;

    /// A buffer's address and length, in 64 bits each.
    struct Entry {
        Value address = nullptr;
        Value length = nullptr;
    };
    /// The bytes of a struct of values that the code reads.
    struct Read {
        std::uint32_t group = 0;
        std::uint32_t offset = 0;
        std::uint32_t size = 0;
    };

    /// New places come after those that `taken` has room for.
    Arguments(Module& module, ArgumentRules rules, std::vector<ArgumentLayout::Block> taken = {{}})
        : module_(module), rules_(rules), layout_{.blocks = std::move(taken)} {}

    /// The length counts `unit` bytes. With a unit of zero there is none.
    Entry buffer(Builder& builder, std::uint32_t parameter, std::uint32_t unit);
    /// The same for one of several buffers, which must be the same list at each call.
    Entry buffer_among(Builder& builder, std::span<const ArgumentLayout::Buffer> buffers, Value position);
    /// The address of the slot table or of the context.
    Value hidden(Builder& builder, std::uint32_t which) { return buffer(builder, which, 0).address; }

    /// Where a struct of values is. The first call for a group decides.
    Place group(std::uint32_t number, std::uint32_t size, bool is_indexed);
    /// The word at `place`, or `skip` bytes later. Both count whole words.
    Value word(Builder& builder, Place place, Value skip = nullptr);

    /// Moves the loads of fixed words of block 1 out of the loops, which a driver would not do past a branch. Returns
    /// whether it moved any.
    bool hoist_loads();

    /// Gives an image or sampler the next binding of descriptor set 0.
    std::uint32_t add_image(std::uint32_t parameter, bool loads);

    /// The packed members of a bound sampler.
    Value sampler(Builder& builder, std::uint32_t parameter, bool compares);

    /// The layout, but for its values. Nothing can be added afterwards.
    ArgumentLayout finish() { return finish(layout_); }
    /// The same for a layout that others have added to.
    ArgumentLayout finish(ArgumentLayout layout);

    /// The push constants.
    Value variable();

    std::map<std::uint32_t, Place> groups;
    std::vector<Read> reads;

private:
    Place allocate(std::uint32_t size, bool is_indexed);
    Value two_words(Builder& builder, Place place, Value skip = nullptr);

    Module& module_;
    ArgumentRules rules_;
    ArgumentLayout layout_;
    std::map<std::uint32_t, Place> buffers_;
    std::optional<Place> table_;
    /// The offset in block 1 that each of these loads reads.
    std::map<Value, std::uint32_t> fixed_loads_;
    Value variable_ = nullptr;
    Type words_ = nullptr;
};

}  // namespace ingot::ir
