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

void add_name(Operand& operand, const std::string& name) {
    operand.description += name.empty() ? "" : fmt::format(" (\"{}\")", name);
}

BufferDesc locate_buffer(Operand& operand, const Device& device, const Buffer& buffer) {
    if (&buffer.backend() != &device.backend() || buffer.handle().device != device.handle().device) {
        fail(ErrorCode::wrong_device, "it belongs to another device");
    }
    BufferDesc desc = unwrap(device.backend().buffer_desc(buffer));
    if (desc.kind == BufferKind::readback) {
        fail(ErrorCode::type_mismatch, "it is for readback, so only copies can reach it");
    }
    if (desc.kind == BufferKind::broadcast && operand.is_written) {
        fail(ErrorCode::type_mismatch, "it is an output, but was created as read-only (BufferKind::broadcast)");
    }
    operand.region = {.start = unwrap(buffer.state()).address, .size = desc.size};
    return desc;
}

void locate(Operand& operand, const Executor& on, const Buffer& buffer) {
    add_name(operand, buffer.desc().name);
    const BufferDesc desc = locate_buffer(operand, device_of(on), buffer);
    operand.stride = desc.stride == any_stride ? 0 : desc.stride;
    if (std::holds_alternative<Scheme>(on)) {
        operand.memory = unwrap(buffer.view({.size = desc.size, .name = desc.name}));
        if (unwrap(buffer.state()).is_view) {
            operand.outer_view = buffer;
        }
    }
}

void locate_transient(Operand& operand, const Executor& on, const Transient& transient) {
    if (!std::holds_alternative<Scheme>(on)) {
        fail(ErrorCode::invalid_argument, "it is a transient, which only an operation in a scheme can use");
    }
    operand.region = {transient.whole(), transient.offset(), transient.size()};
}

void locate(Operand& operand, const Executor& on, const Transient& transient) {
    const TransientDesc desc = transient.desc();
    add_name(operand, desc.name);
    locate_transient(operand, on, transient);
    operand.stride = desc.stride == any_stride ? 0 : desc.stride;
    operand.memory = transient.view({.size = transient.size()});
    if (transient != transient.whole()) {
        operand.outer_view = transient;
    }
}

void locate(Operand& operand, const Executor& on, const Tensor& tensor) {
    if (tensor.place() != Place(device_of(on))) {
        fail(ErrorCode::wrong_device, "it is on {}, not on the operation's device", tensor.place().name());
    }
    if (!tensor.is_contiguous()) {
        fail(ErrorCode::invalid_argument, "it is not contiguous; ops::copy makes a tensor that is");
    }
    if (const Result<Transient> transient = tensor.transient_view()) {
        locate_transient(operand, on, transient.value());
    } else {
        locate_buffer(operand, device_of(on), unwrap(tensor.buffer()));
    }
    if (!operand.declared_type) {
        operand.declared_type = element_type_of(tensor.dtype());
        operand.holds_bf16 = tensor.dtype() == DType::bf16;
        operand.stride = static_cast<std::uint32_t>(size_of(tensor.dtype()));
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
    explained([&] { std::visit([&](const auto& each) { locate(*this, on, each); }, array.memory); },
              [&] { return description; });
}

void Operand::take_as(const Element& type) {
    if (stride != 0 && stride != type.size) {
        fail(ErrorCode::stride_mismatch, "{} has a stride of {}, but its elements must have {} bytes", description,
             stride, type.size);
    }
    if (region.size % type.size != 0) {
        fail(ErrorCode::stride_mismatch, "{} has {} bytes, which is not a whole number of {}-byte elements",
             description, region.size, type.size);
    }
    if (region.size != 0 && region.start % type.alignment != 0) {
        fail(ErrorCode::misaligned, "{} must start at a multiple of {} bytes", description, type.alignment);
    }
    element = type;
}

}  // namespace ingot::algorithms
