#include "algorithms/operand.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

namespace ingot::algorithms {
namespace {

/// Slang has no arithmetic for bf16.
std::optional<ElementType> element_type_of(DType type) {
    switch (type) {
        case DType::f32: return ScalarType::f32;
        case DType::f64: return ScalarType::f64;
        case DType::f16: return ScalarType::f16;
        case DType::i32: return ScalarType::i32;
        case DType::i64: return ScalarType::i64;
        case DType::u32: return ScalarType::u32;
        case DType::u8: return ScalarType::u8;
        case DType::boolean: return ScalarType::boolean;
        default: return std::nullopt;
    }
}

std::string name_of(const Array::Memory& memory) {
    const Overloaded name{[](const Buffer& buffer) { return buffer.desc().name; },
                          [](const Transient& transient) { return transient.desc().name; },
                          [](const auto&) { return std::string(); }};
    return std::visit(name, memory);
}

void fix_size(Operand& operand) {
    const std::uint64_t size = operand.range.size();
    if (const auto* buffer = std::get_if<Buffer>(&operand.memory)) {
        operand.outer_view = unwrap(buffer->state()).is_view ? std::optional(operand.memory) : std::nullopt;
        operand.memory = unwrap(buffer->view({.size = size, .name = buffer->desc().name}));
    } else if (const auto* transient = std::get_if<Transient>(&operand.memory)) {
        operand.outer_view = *transient != transient->whole() ? std::optional(operand.memory) : std::nullopt;
        operand.memory = transient->view({.size = size});
    }
}

void locate(Operand& operand, const Executor& on) {
    const bool is_in_scheme = std::holds_alternative<Scheme>(on);
    const OperandMemory located = OperandMemory::of(operand.memory, device_of(on), is_in_scheme);
    if (located.is_read_only && operand.is_written) {
        fail(ErrorCode::type_mismatch, "it is an output, but was created as read-only (BufferKind::broadcast)");
    }
    operand.range = located.range;
    if (const auto* tensor = std::get_if<Tensor>(&operand.memory); tensor == nullptr) {
        operand.stride = located.stride;
    } else if (!operand.declared_type) {
        operand.declared_type = element_type_of(tensor->dtype());
        operand.holds_bf16 = tensor->dtype() == DType::bf16;
        operand.stride = static_cast<std::uint32_t>(size_of(tensor->dtype()));
    }
    if (is_in_scheme) {
        fix_size(operand);
    }
}

}  // namespace

const Device& device_of(const Executor& on) {
    const auto* scheme = std::get_if<Scheme>(&on);
    return scheme != nullptr ? scheme->device() : std::get<Device>(on);
}

Operand::Operand(const Executor& on, std::string_view role, const Array& array, bool is_output)
    : description(fmt::format("operand {}", role)),
      memory(array.memory),
      is_written(is_output),
      declared_type(array.type) {
    if (const std::string name = name_of(memory); !name.empty()) {
        description += fmt::format(" (\"{}\")", name);
    }
    explained([&] { locate(*this, on); }, [&] { return description; });
}

void Operand::take_as(const Element& type) {
    if (stride != 0 && stride != type.size) {
        fail(ErrorCode::stride_mismatch, "{} has a stride of {}, but its elements must have {} bytes", description,
             stride, type.size);
    }
    if (range.size() % type.size != 0) {
        fail(ErrorCode::stride_mismatch, "{} has {} bytes, which is not a whole number of {}-byte elements",
             description, range.size(), type.size);
    }
    if (!range.is_aligned(type.alignment)) {
        fail(ErrorCode::misaligned, "{} must start at a multiple of {} bytes", description, type.alignment);
    }
    element = type;
}

}  // namespace ingot::algorithms
