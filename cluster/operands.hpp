#pragma once

#include "cluster/collective.hpp"
#include "operands/operand_memory.hpp"

#include <string>

namespace ingot::cluster {

/// An array that has been checked, or a range of one.
struct Operand {
    OperandMemory whole;
    std::optional<DType> type;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    Operand range(std::uint64_t at, std::uint64_t bytes) const { return {whole, type, offset + at, bytes}; }
    std::uint64_t element_size() const { return type ? size_of(*type) : 1; }
    /// As in "12 f32", or "48 bytes".
    std::string describe() const;
    OperandRange bytes() const { return whole.range.part(offset, size); }
    bool overlaps(const Operand& other) const { return bytes().overlaps(other.bytes()); }
    bool is_same(const Operand& other) const { return bytes() == other.bytes(); }
};

/// The buffers that a collective's host step declares. Each is as narrow a view as there can be.
class Operands {
public:
    Operands(const Device& device, const Executor& on);

    /// Throws if the executor cannot use the array.
    Operand check(std::string_view role, const Array& array);
    Part declare(const Operand& operand, Access access);

    /// Adds the step to the executor, or submits it. `run` is not called if a slice has moved.
    void add_step(std::string_view name, HostStepCallback run) const;
    std::vector<Access> accesses() const;

private:
    struct Slice {
        Tensor tensor;
        std::uint64_t offset;
        std::uint64_t count;
    };

    struct Declared {
        OperandMemory memory;
        Access access;
    };

    const Device& device_;
    const Executor& on_;
    std::vector<Declared> declared_;
    std::vector<Slice> slices_;
};

}  // namespace ingot::cluster
