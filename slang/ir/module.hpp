#pragma once

/// A SPIR-V module in memory. These are its rules.
///
/// - Every type, constant, variable, function, block and operation is an `Instruction`, which the module owns. An
///   operand points at its instruction, so there are no IDs until the module is written.
/// - A function's `children` are its parameters and then its blocks. A block's are its operations, ending with its
///   merge instruction, if it has one, and its branch. A block comes after the blocks that dominate it.
/// - Only what the entry point leads to is written. So nothing outside a function is ever placed, ordered or removed.
/// - Setting `replacement` redirects every use of an instruction at once, because operands are read through it.
/// - Types and constants that `Module` makes are shared, so equal ones are the same instruction. A struct, or a type
///   with decorations, is equal only to itself.

#include "slang/ir/grammar.hpp"

#include <ingot/result.hpp>

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace ingot::ir {

struct Instruction;
using Value = Instruction*;
using Type = Instruction*;
using Block = Instruction*;
using Values = std::vector<Value>;

/// An instruction, or else a literal word.
struct Operand {
    Operand(Value instruction) : value(instruction) {}
    template <class Word>
        requires std::is_integral_v<Word> || std::is_enum_v<Word>
    Operand(Word word) : literal(static_cast<std::uint32_t>(word)) {}

    Value value = nullptr;
    std::uint32_t literal = 0;
};
using Operands = std::vector<Operand>;

struct Decoration {
    static constexpr std::uint32_t whole = UINT32_MAX;

    spv::Decoration kind{};
    std::vector<std::uint32_t> words{};
    std::uint32_t member = whole;
};

/// A place in the user's source. `file` is an OpString, or null.
struct Location {
    Value file = nullptr;
    std::uint32_t line = 0;

    friend bool operator==(const Location&, const Location&) = default;
};

/// What stands for `value` now.
Value current(Value value);

struct Instruction {
    spv::Op op = spv::OpNop;
    Type result_type = nullptr;
    /// Those after the result.
    Operands operands{};
    Values children{};
    std::vector<Decoration> decorations{};
    /// Of a variable or function, and the text of an OpString or OpExtInstImport.
    std::string name{};
    Location location{};
    Value replacement = nullptr;

    Type type() const { return current(result_type); }
    /// Null for a literal.
    Value at(std::size_t operand) const { return current(operands.at(operand).value); }
    std::uint32_t literal(std::size_t operand) const { return operands.at(operand).literal; }
    /// The instructions among the operands, from `first` on.
    Values values(std::size_t first = 0) const;

    /// Its first word, or zero if it has none.
    std::optional<std::uint32_t> decoration(spv::Decoration kind, std::uint32_t member = Decoration::whole) const;
    /// Replaces any of the same kind.
    void decorate(Decoration decoration);
    void undecorate(spv::Decoration kind);
};

class Module {
public:
    Module() = default;
    Module(const Module&) = delete;
    Module(Module&&) = default;
    Module& operator=(const Module&) = delete;
    Module& operator=(Module&&) = default;
    ~Module() = default;

    /// A new instruction that is in no block.
    Value make(spv::Op op, Type type = nullptr, Operands operands = {});
    /// The shared type or constant.
    Value shared(spv::Op op, Type type, const Operands& operands);
    /// Makes an instruction the shared one of its kind, or replaces it with that one.
    void share(Value value);

    Type void_type() { return shared(spv::OpTypeVoid, nullptr, {}); }
    Type boolean() { return shared(spv::OpTypeBool, nullptr, {}); }
    Type integer(std::uint32_t bits, bool is_signed = false) {
        return shared(spv::OpTypeInt, nullptr, {bits, is_signed});
    }
    Type u32() { return integer(32); }
    Type u64() { return integer(64); }
    Type real(std::uint32_t bits) { return shared(spv::OpTypeFloat, nullptr, {bits}); }
    /// With a count of one it is the scalar.
    Type vector(Type scalar, std::uint32_t count);
    /// As many of `scalar` as `shape`, a scalar or vector, has.
    Type shaped(Type scalar, Type shape);
    Type pointer(spv::StorageClass storage, Type pointee) {
        return shared(spv::OpTypePointer, nullptr, {storage, pointee});
    }
    /// A new block whose only member is of this type.
    Type block_of(Type member);

    /// A scalar with these bits, or a vector of such.
    Value constant(Type type, std::uint64_t bits);
    Value constant(std::uint32_t number) { return constant(u32(), number); }
    /// For 16 bits, the number must be zero or a normal half, and is truncated.
    Value real_constant(Type type, double number);
    Value zero(Type type);
    /// The import of GLSL.std.450.
    Value standard_functions();
    /// The variable of a built-in input, which is made if the module has none.
    Value input(spv::BuiltIn builtin, Type type);
    /// A function with one empty block.
    Value add_function(std::string name, Type result, const std::vector<Type>& parameters);

    /// The entry point and the functions that it can call, each after those that it calls.
    Values functions() const;
    /// Visits each operation of those functions. It must not add or remove any.
    void for_each(const std::function<void(Instruction&)>& visit) const;
    /// The types, constants, variables and imports that they need, each after what it needs but for pointers in a
    /// cycle.
    Values globals() const;

    std::uint32_t version = 0x10500;
    std::set<spv::Capability> capabilities;
    std::set<std::string> extensions;
    spv::AddressingModel addressing = spv::AddressingModelLogical;
    spv::MemoryModel memory_model = spv::MemoryModelGLSL450;
    Value entry = nullptr;
    /// OpExecutionMode instructions, whose first operand is the mode.
    Values modes;

private:
    std::deque<Instruction> instructions_;
    std::map<std::vector<std::uint64_t>, Value> shared_;
    Value standard_functions_ = nullptr;
    std::map<spv::BuiltIn, Value> inputs_;
};

/// A function's blocks.
Values blocks_of(Value function);
/// The block's OpSelectionMerge or OpLoopMerge, or null.
Value merge_of(Block block);
/// Each block that the block's branch names, once.
Values successors_of(Block block);
/// For each instruction, the operations that have it as an operand, once for each time.
std::unordered_map<Value, Values> find_uses(const Module& module);

/// Whether a physical pointer type leads back to itself.
bool is_recursive(Type pointer);

/// The value of a constant scalar, or of a constant vector whose elements are all alike, with zeros above its width.
std::optional<std::uint64_t> bits_of(Value value);

/// The members of a struct, the columns of a matrix, or the elements of a vector or an array. Zero for other types.
std::uint32_t count_of(Type type);
/// The type of one of those.
Type part_of(Type type, std::uint32_t index = 0);
/// The scalar that a vector or matrix is made of; any other type itself.
Type scalar_of(Type type);
/// The bits of that scalar.
std::uint32_t width_of(Type type);
bool is_integer(Type type);
bool is_signed(Type type);
bool is_float(Type type);
inline Type pointee_of(Type pointer) { return pointer->at(1); }
inline spv::StorageClass storage_of(Type pointer) { return static_cast<spv::StorageClass>(pointer->literal(0)); }

/// The position of the format among the operands of an OpTypeImage.
inline constexpr std::size_t image_format_operand = 6;
/// Whether an OpTypeImage is one that shaders can write.
inline bool is_storage_image(Type image) { return image->literal(image_format_operand - 1) == 2; }

bool is_access_chain(const Instruction& instruction);
bool is_atomic(const Instruction& instruction);
/// Which function of GLSL.std.450 it calls, or GLSLstd450Bad. The arguments start at operand 2.
GLSLstd450 standard_function(const Instruction& instruction);

/// Throws an error that starts with the user's file and line.
[[noreturn]] void refuse(const Location& location, std::string_view what, ErrorCode code = ErrorCode::unsupported);

}  // namespace ingot::ir
