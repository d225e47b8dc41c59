#include "cluster/operands.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::cluster {
namespace {

template <class Object>
bool is_on(const Device& device, const Object& object) {
    return &object.backend() == &device.backend() && object.handle().device == device.handle().device;
}

const ingot::detail::PairSide* side_of(const Operand& operand) {
    const auto* resource = std::get_if<Resource>(&operand.memory);
    return resource != nullptr ? std::get_if<ingot::detail::PairSide>(&ingot::detail::source_of(*resource)) : nullptr;
}

/// Whether their starts can be compared.
bool share_a_space(const Operand& a, const Operand& b) {
    if (a.memory.index() != b.memory.index()) {
        return false;
    }
    if (const auto* transient = std::get_if<Transient>(&a.memory)) {
        return transient->whole() == std::get<Transient>(b.memory).whole();
    }
    return side_of(a) == nullptr || (side_of(a)->pair == side_of(b)->pair && side_of(a)->next == side_of(b)->next);
}

std::uint64_t start_of(const Operand& operand) {
    const Overloaded start{[](const Buffer& buffer) { return unwrap(buffer.state()).address; },
                           [](const Transient& transient) { return transient.offset(); },
                           [](const Resource&) { return std::uint64_t{0}; }};
    return std::visit(start, operand.memory) + operand.offset;
}

}  // namespace

std::string Operand::describe() const {
    return fmt::format("{} {}", size / element_size(), type ? to_string(*type) : "bytes");
}

bool Operand::overlaps(const Operand& other) const {
    return share_a_space(*this, other) && start_of(*this) < start_of(other) + other.size &&
           start_of(other) < start_of(*this) + size;
}

bool Operand::is_same(const Operand& other) const {
    return share_a_space(*this, other) && start_of(*this) == start_of(other) && size == other.size;
}

Operands::Operands(const Device& device, const Executor& on) : device_(device), on_(on) {
    const Overloaded suits{[&](const Scheme& scheme) { return is_on(device, scheme.device()); },
                           [](std::reference_wrapper<CommandList>) { return true; },
                           [&](const auto& other) { return is_on(device, other); }};
    if (!std::visit(suits, on)) {
        fail(ErrorCode::wrong_device, "it was given to another device than the communicator's");
    }
}

Operand Operands::locate(const Tensor& tensor) {
    if (tensor.place() != Place(device_)) {
        fail(ErrorCode::wrong_device, "it is on {}, not on the communicator's device", tensor.place().name());
    }
    if (!tensor.is_contiguous()) {
        fail(ErrorCode::invalid_argument, "it is not contiguous; ops::copy makes a tensor that is");
    }
    slices_.push_back({tensor, tensor.offset(), tensor.count()});
    const Result<Transient> transient = tensor.transient_view();
    return transient ? locate(transient.value()) : locate(unwrap(tensor.buffer()));
}

Operand Operands::locate(const Buffer& buffer) const {
    if (!is_on(device_, buffer)) {
        fail(ErrorCode::wrong_device, "it belongs to another device than the communicator's");
    }
    if (buffer.desc().kind == BufferKind::readback) {
        fail(ErrorCode::type_mismatch, "it is for readback, so only copies can reach it");
    }
    return {.memory = buffer, .size = buffer.size()};
}

Operand Operands::locate(const Transient& transient) const {
    if (!std::holds_alternative<Scheme>(on_)) {
        fail(ErrorCode::invalid_argument, "it is a transient, which only a scheme can use");
    }
    return {.memory = transient, .size = transient.size()};
}

Operand Operands::locate(const Array::Side& side) const {
    Operand operand{.memory = side.resource, .size = side.bytes};
    if (side_of(operand) == nullptr || !std::holds_alternative<Scheme>(on_)) {
        fail(ErrorCode::invalid_argument, "only a side of a pair, in a scheme, takes a size; give a view instead");
    }
    return operand;
}

Operand Operands::check(std::string_view role, const Array& array) {
    const auto checked = [&] {
        Operand operand = std::visit([&](const auto& each) { return locate(each); }, array.memory);
        operand.type = array.type;
        if (operand.size % operand.element_size() != 0) {
            fail(ErrorCode::stride_mismatch, "its {} bytes are no whole number of elements", operand.size);
        }
        if (operand.size != 0 && start_of(operand) % operand.element_size() != 0) {
            fail(ErrorCode::misaligned, "it must start at a multiple of {} bytes", operand.element_size());
        }
        return operand;
    };
    return explained(checked, [&] { return fmt::format("its {}", role); });
}

Part Operands::declare(const Operand& operand, Access access) {
    if (operand.size == 0) {
        return {};
    }
    if (side_of(operand) != nullptr) {
        const auto same =
            std::ranges::find_if(declared_, [&](const Operand& each) { return share_a_space(operand, each); });
        const auto index = static_cast<std::size_t>(same - declared_.begin());
        if (same == declared_.end()) {
            declared_.push_back(operand.range(0, 0));
            accesses_.push_back(access);
        }
        declared_[index].offset = std::max(declared_[index].offset, operand.offset + operand.size);
        accesses_[index] = accesses_[index] == access ? access : Access::read_write;
        return {index, operand.offset, operand.size};
    }
    const ViewDesc range{.offset = operand.offset, .size = operand.size, .stride = any_stride};
    if (const auto* buffer = std::get_if<Buffer>(&operand.memory)) {
        if (access != Access::read && buffer->desc().kind == BufferKind::broadcast) {
            fail(ErrorCode::type_mismatch, "its output was created as read-only (BufferKind::broadcast)");
        }
        declared_.push_back({unwrap(buffer->view(range))});
    } else {
        declared_.push_back({std::get<Transient>(operand.memory).view(range)});
    }
    accesses_.push_back(access);
    return {declared_.size() - 1, 0, operand.size};
}

void Operands::add_step(std::string_view name, HostStepCallback run) const {
    const auto step = [run = std::move(run), slices = slices_, kept = declared_](const HostStep& own) {
        const auto has_moved = [](const Slice& each) {
            return each.tensor.offset() != each.offset || each.tensor.count() != each.count;
        };
        return std::ranges::any_of(slices, has_moved)
                   ? Error{ErrorCode::invalid_argument, "a slice has moved since the ranks agreed on the collective"}
                   : run(own);
    };
    if (const auto* given = std::get_if<Scheme>(&on_)) {
        Node node = Scheme(*given).host_step(name, step, {});
        for (std::size_t i = 0; i < declared_.size(); ++i) {
            const Resource resource = std::visit([](const auto& each) { return Resource(each); }, declared_[i].memory);
            node.uses(resource, accesses_[i]).needs(resource, declared_[i].offset);
        }
        return;
    }
    std::vector<BufferUse> uses(declared_.size());
    for (std::size_t i = 0; i < uses.size(); ++i) {
        uses[i] = {std::get<Buffer>(declared_[i].memory), accesses_[i]};
    }
    const auto* given = std::get_if<std::reference_wrapper<CommandList>>(&on_);
    CommandList own;
    (given != nullptr ? given->get() : own).host_step(step, {.label = name, .buffers = uses});
    if (given == nullptr) {
        const auto* context = std::get_if<Context>(&on_);
        unwrap((context != nullptr ? *context : std::get<Device>(on_).context()).submit(own));
    }
}

}  // namespace ingot::cluster
