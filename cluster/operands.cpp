#include "cluster/operands.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::cluster {

std::string Operand::describe() const {
    return fmt::format("{} {}", size / element_size(), type ? to_string(*type) : "bytes");
}

Operands::Operands(const Device& device, const Executor& on) : device_(device), on_(on) {
    const Overloaded suits{[&](const Scheme& scheme) { return is_on_device(scheme.device(), device); },
                           [](std::reference_wrapper<CommandList>) { return true; },
                           [&](const auto& other) { return is_on_device(other, device); }};
    if (!std::visit(suits, on)) {
        fail(ErrorCode::wrong_device, "it was given to another device than the communicator's");
    }
}

Operand Operands::check(std::string_view role, const Array& array) {
    const auto checked = [&] {
        const OperandMemory whole = OperandMemory::of(array.memory, device_, std::holds_alternative<Scheme>(on_));
        Operand operand{whole, array.type, 0, whole.range.size()};
        if (operand.size % operand.element_size() != 0) {
            fail(ErrorCode::stride_mismatch, "its {} bytes are no whole number of elements", operand.size);
        }
        if (!whole.range.is_aligned(operand.element_size())) {
            fail(ErrorCode::misaligned, "it must start at a multiple of {} bytes", operand.element_size());
        }
        return operand;
    };
    Operand operand = explained(checked, [&] { return fmt::format("its {}", role); });
    if (const auto* tensor = std::get_if<Tensor>(&array.memory)) {
        slices_.push_back({*tensor, tensor->offset(), tensor->count()});
    }
    return operand;
}

Part Operands::declare(const Operand& operand, Access access) {
    if (operand.size == 0) {
        return {};
    }
    if (access != Access::read && operand.whole.is_read_only) {
        fail(ErrorCode::type_mismatch, "its output was created as read-only (BufferKind::broadcast)");
    }
    if (std::holds_alternative<Resource>(operand.whole.object)) {
        // A side of a pair has no views, so it is declared once, and whole.
        auto same =
            std::ranges::find(declared_, operand.whole.range, [](const auto& each) { return each.memory.range; });
        same = same != declared_.end() ? same : declared_.insert(same, {operand.whole, access});
        same->access = same->access == access ? access : Access::read_write;
        return {static_cast<std::size_t>(same - declared_.begin()), operand.offset, operand.size};
    }
    const ViewDesc range{.offset = operand.offset, .size = operand.size, .stride = any_stride};
    if (const auto* buffer = std::get_if<Buffer>(&operand.whole.object)) {
        declared_.push_back({{unwrap(buffer->view(range)), operand.bytes()}, access});
    } else {
        declared_.push_back({{std::get<Transient>(operand.whole.object).view(range), operand.bytes()}, access});
    }
    return {declared_.size() - 1, 0, operand.size};
}

std::vector<Access> Operands::accesses() const {
    std::vector<Access> accesses(declared_.size());
    std::ranges::transform(declared_, accesses.begin(), &Declared::access);
    return accesses;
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
        for (const auto& [memory, access] : declared_) {
            const Resource resource = std::visit([](const auto& each) { return Resource(each); }, memory.object);
            node.uses(resource, access).needs(resource, memory.range.size());
        }
        return;
    }
    std::vector<BufferUse> uses(declared_.size());
    for (std::size_t i = 0; i < uses.size(); ++i) {
        uses[i] = {std::get<Buffer>(declared_[i].memory.object), declared_[i].access};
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
