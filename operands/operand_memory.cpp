#include "operands/operand_memory.hpp"

#include "support/failure.hpp"

#include <algorithm>

namespace ingot {

OperandRange OperandRange::part(std::uint64_t offset, std::uint64_t size) const {
    OperandRange part = *this;
    std::ranges::for_each(part.starts_, [&](Start& start) { start.offset += offset; });
    part.size_ = size;
    return part;
}

bool OperandRange::is_aligned(std::uint64_t alignment) const {
    return size_ == 0 ||
           std::ranges::all_of(starts_, [&](const Start& start) { return start.offset % alignment == 0; });
}

bool OperandRange::overlaps(const OperandRange& other) const {
    const bool is_one_pair = pair_ != nullptr && pair_ == other.pair_;
    for (std::size_t i = 0; i < starts_.size() && size_ != 0 && other.size_ != 0; ++i) {
        for (std::size_t j = 0; j < other.starts_.size(); ++j) {
            const Start& a = starts_[i];
            const Start& b = other.starts_[j];
            const bool can_meet = !is_one_pair || (i == j) == (is_next_ == other.is_next_);
            if (can_meet && a.transient == b.transient && a.offset < b.offset + other.size_ &&
                b.offset < a.offset + size_) {
                return true;
            }
        }
    }
    return false;
}

OperandMemory OperandMemory::of(const Given& given, const Device& device, bool is_in_scheme) {
    OperandMemory memory = std::visit([&](const auto& each) { return locate(each, device, is_in_scheme); }, given);
    memory.stride = memory.stride == any_stride ? 0 : memory.stride;
    return memory;
}

OperandMemory OperandMemory::locate(const Buffer& buffer, const Device& device, bool /*is_in_scheme*/) {
    if (!is_on_device(buffer, device)) {
        fail(ErrorCode::wrong_device, "it belongs to another device");
    }
    const BufferDesc desc = unwrap(device.backend().buffer_desc(buffer));
    if (desc.kind == BufferKind::readback) {
        fail(ErrorCode::type_mismatch, "it is for readback, so only copies can reach it");
    }
    OperandMemory memory{.object = buffer, .stride = desc.stride, .is_read_only = desc.kind == BufferKind::broadcast};
    memory.range.starts_ = {{std::nullopt, unwrap(buffer.state()).address}};
    memory.range.size_ = desc.size;
    return memory;
}

OperandMemory OperandMemory::locate(const Transient& transient, const Device& /*device*/, bool is_in_scheme) {
    if (!is_in_scheme) {
        fail(ErrorCode::invalid_argument, "it is a transient, which only an operation in a scheme can use");
    }
    OperandMemory memory{.object = transient, .stride = transient.desc().stride};
    memory.range.starts_ = {{transient.whole(), transient.offset()}};
    memory.range.size_ = transient.size();
    return memory;
}

OperandMemory OperandMemory::locate(const Tensor& tensor, const Device& device, bool is_in_scheme) {
    if (tensor.place() != Place(device)) {
        fail(ErrorCode::wrong_device, "it is on {}, not on the operation's device", tensor.place().name());
    }
    if (!tensor.is_contiguous()) {
        fail(ErrorCode::invalid_argument, "it is not contiguous; ops::copy makes a tensor that is");
    }
    const Result<Transient> transient = tensor.as_transient();
    return transient ? locate(transient.value(), device, is_in_scheme)
                     : locate(unwrap(tensor.buffer()), device, is_in_scheme);
}

OperandMemory OperandMemory::locate(const Resource& resource, const Device& device, bool is_in_scheme) {
    const auto* side = std::get_if<detail::PairSide>(&detail::source_of(resource));
    if (side == nullptr) {
        fail(ErrorCode::invalid_argument, "it is a Resource, but no side of a pair; give the Buffer or the Transient");
    }
    if (!is_in_scheme) {
        fail(ErrorCode::invalid_argument,
             "it is a side of a pair, which only an operation in a scheme can use; PingPong::buffer gives the current "
             "side");
    }
    const auto located = [&]<class Object>(const Object& object) -> OperandMemory {
        if constexpr (std::is_same_v<Object, Texture>) {
            fail(ErrorCode::type_mismatch, "it is a side of a pair of textures");
        } else {
            return of(object, device, is_in_scheme);
        }
    };
    OperandMemory memory = std::visit(located, detail::objects_of(*side)[0]);
    const OperandMemory second = std::visit(located, detail::objects_of(*side)[1]);
    if (memory.range.size() != second.range.size()) {
        fail(ErrorCode::invalid_argument, "its pair's sides have {} and {} bytes, but must have one size",
             memory.range.size(), second.range.size());
    }
    if (memory.stride != 0 && second.stride != 0 && memory.stride != second.stride) {
        fail(ErrorCode::stride_mismatch, "its pair's sides have the strides {} and {}", memory.stride, second.stride);
    }
    memory.object = resource;
    memory.stride = std::max(memory.stride, second.stride);
    memory.is_read_only = memory.is_read_only || second.is_read_only;
    memory.range.starts_.push_back(second.range.starts_.front());
    memory.range.pair_ = side->pair.get();
    memory.range.is_next_ = side->next;
    return memory;
}

}  // namespace ingot
