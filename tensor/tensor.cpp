// Making tensors, and getting at their data.
#include "support/failure.hpp"
#include "tensor/request.hpp"
#include "tensor/storage.hpp"

#include <cstring>

namespace ingot {

using detail::TensorLayout;
using detail::TensorStorage;
using detail::TensorView;

namespace {

template <class Body>
auto creating(const TensorOptions& options, const Body& body) {
    return guarded([&] {
        return explained(body,
                         [&] { return options.name.empty() ? "a new tensor" : "tensor \"" + options.name + '"'; });
    });
}

std::uint64_t bytes_of(const TensorView& view, std::int64_t elements) {
    return static_cast<std::uint64_t>(elements) * size_of(view.storage->type);
}

void check_size(const TensorView& view, std::size_t size) {
    if (const std::uint64_t own = view.count() * size_of(view.storage->type); size != own) {
        fail(ErrorCode::out_of_range, "{} of shape {} has {} bytes, but {} were given", view.storage->describe(),
             format_shape(view.shape), own, size);
    }
}

void check_contiguous(const TensorView& view) {
    view.check_start_is_known();
    const Strides packed = tensor::packed_strides(view.shape);
    for (std::size_t axis = view.shape.size(); !view.is_contiguous() && axis-- > 0;) {
        if (view.shape[axis] > 1 && view.strides[axis] != packed[axis]) {
            fail(ErrorCode::type_mismatch,
                 "this view of {} is not contiguous: axis {} has stride {}, not {}; copy it first",
                 view.storage->describe(), axis, view.strides[axis], packed[axis]);
        }
    }
}

void check_place(const TensorView& view, bool is_right, const char* wanted) {
    if (!is_right) {
        fail(ErrorCode::wrong_device, "{} is on {}, not on {}; move it with to()", view.storage->describe(),
             view.storage->place.name(), wanted);
    }
}

/// Copies between a view, whose lowest element is at `strided`, and row-major bytes.
void repack(const TensorView& view, std::byte* strided, std::byte* packed, bool to_packed) {
    tensor::Problem problem;
    problem.operands[tensor::out] = problem.operands[tensor::a] = {tensor::Operand::Kind::elements, view.storage->type};
    const Strides strides = tensor::packed_strides(view.shape);
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        const auto [to, from] =
            to_packed ? std::pair(strides[axis], view.strides[axis]) : std::pair(view.strides[axis], strides[axis]);
        problem.kept.push_back({static_cast<std::int64_t>(view.shape[axis]), {to, from}});
    }
    std::byte* first = strided + bytes_of(view, view.offset() - view.span().first);
    tensor::run_on_host(problem, {to_packed ? packed : first, to_packed ? first : packed});
}

/// Only the device knows where a slice is whose start it reads, so it copies such a slice first.
Tensor settled(const Tensor& tensor) { return TensorView::of(tensor).gpu_start ? unwrap(ops::copy(tensor)) : tensor; }

void read_packed(const Tensor& tensor, std::span<std::byte> data) {
    check_size(TensorView::of(tensor), data.size());
    const Tensor source = settled(tensor);
    const TensorView& view = TensorView::of(source);
    if (const auto [first, end] = view.span(); first != end) {
        repack(view, view.storage->bytes(bytes_of(view, first), bytes_of(view, end - first)).get(), data.data(), true);
    }
}

std::span<std::byte> all_bytes(const Tensor& on_host) {
    const TensorStorage& storage = *TensorView::of(on_host).storage;
    return {std::get<detail::HostBytes>(storage.memory).get(), storage.record.bytes};
}

Tensor in_transient(const Device& device, const Transient& transient, DType type, const Shape& shape,
                    const TensorOptions& options, const char* operation) {
    const Transient view = transient.view({.stride = any_stride, .name = options.name, .has_fixed_size = true});
    const auto storage = std::make_shared<TensorStorage>(device, type, view, view.size(), operation, options.name);
    if (view.offset() % size_of(type) != 0) {
        fail(ErrorCode::misaligned, "the view starts at byte {} of its transient, but {} needs a multiple of {}",
             view.offset(), to_string(type), size_of(type));
    }
    return TensorView::make(storage, tensor::layout_of(shape, options));
}

}  // namespace

Tensor TensorView::allocate(const Place& place, DType type, const Shape& shape, const TensorOptions& options,
                            bool zeroed, std::string operation) {
    const TensorLayout layout = tensor::layout_of(shape, options);
    const std::uint64_t bytes = static_cast<std::uint64_t>(layout.span().second) * size_of(type);
    return make(TensorStorage::allocate(place, type, bytes, zeroed, std::move(operation), options.name), layout);
}

Tensor TensorView::in_new_transient(const Scheme& scheme, DType type, const Shape& shape, const TensorOptions& options,
                                    bool zeroed) {
    const auto count = static_cast<std::uint64_t>(tensor::layout_of(shape, options).span().second);
    const Transient memory =
        Scheme(scheme).transient({.size = count * size_of(type), .zeroed = zeroed, .name = options.name});
    return in_transient(scheme.device(), memory, type, shape, options, "transient");
}

void TensorView::check_start_is_known() const {
    if (gpu_start) {
        fail(ErrorCode::type_mismatch,
             "the GPU reads the start of this view of {}, so only operations can take it; copy it first",
             storage->describe());
    }
}

Result<Tensor> Tensor::zeros(const Place& place, DType type, const Shape& shape, const TensorOptions& options) {
    return creating(options, [&] { return TensorView::allocate(place, type, shape, options, true, "zeros"); });
}

Result<Tensor> Tensor::uninitialized(const Place& place, DType type, const Shape& shape, const TensorOptions& options) {
    return creating(options, [&] { return TensorView::allocate(place, type, shape, options, false, "uninitialized"); });
}

Result<Tensor> Tensor::from_bytes(const Place& place, DType type, std::span<const std::byte> data, const Shape& shape,
                                  const TensorOptions& options) {
    return creating(options, [&] {
        const TensorLayout layout = tensor::layout_of(shape, options);
        if (options.strides.empty() && options.offset == 0 && layout.count() * size_of(type) != data.size()) {
            fail(ErrorCode::out_of_range, "shape {} takes {} bytes of {}, but {} were given", format_shape(shape),
                 layout.count() * size_of(type), to_string(type), data.size());
        }
        const auto storage = TensorStorage::allocate(place, type, data.size(), false, "from", options.name);
        storage->write(0, data);
        return TensorView::make(storage, layout);
    });
}

Result<Tensor> Tensor::wrap(const Device& device, const Buffer& buffer, DType type, const Shape& shape,
                            const TensorOptions& options) {
    return creating(options, [&] {
        const std::uint64_t address = unwrap(device.backend().buffer_state(buffer)).address;
        if (const BufferHandle handle = buffer; handle.device != device.handle().device) {
            fail(ErrorCode::wrong_device, "the buffer belongs to device {}, not to device {}", handle.device,
                 device.handle().device);
        }
        const BufferDesc desc = buffer.desc();
        if (desc.kind == BufferKind::readback) {
            fail(ErrorCode::type_mismatch, "buffer \"{}\" is for readback, so shaders cannot reach it", desc.name);
        }
        // Kernels read several elements at once, so their view must fit any stride.
        const Buffer view = unwrap(buffer.view({.stride = any_stride}));
        const auto storage = std::make_shared<TensorStorage>(device, type, view, desc.size, "wrap",
                                                             options.name.empty() ? desc.name : options.name);
        if (address % size_of(type) != 0) {
            fail(ErrorCode::misaligned, "view \"{}\" does not start at a multiple of {} bytes, as {} needs", desc.name,
                 size_of(type), to_string(type));
        }
        storage->is_read_only = desc.kind == BufferKind::broadcast;
        return TensorView::make(storage, tensor::layout_of(shape, options));
    });
}

Result<Tensor> Tensor::wrap(const Device& device, const Transient& transient, DType type, const Shape& shape,
                            const TensorOptions& options) {
    return creating(options, [&] { return in_transient(device, transient, type, shape, options, "wrap"); });
}

Result<Tensor> Tensor::transient(const Scheme& scheme, DType type, const Shape& shape, const TensorOptions& options) {
    return creating(options, [&] { return TensorView::in_new_transient(scheme, type, shape, options, true); });
}

Result<Tensor> Tensor::wrap(const std::shared_ptr<OpaqueBackend>& backend, std::shared_ptr<OpaqueMemory> memory,
                            DType type, const Shape& shape, const TensorOptions& options) {
    return creating(options, [&] {
        if (!backend || !memory) {
            fail(ErrorCode::invalid_argument, "the opaque {} is null", backend ? "memory" : "backend");
        }
        const std::uint64_t size = memory->size();
        return TensorView::make(
            std::make_shared<TensorStorage>(backend, type, std::move(memory), size, "wrap", options.name),
            tensor::layout_of(shape, options));
    });
}

DType Tensor::dtype() const { return view_->storage->type; }
const Place& Tensor::place() const { return view_->storage->place; }
const Shape& Tensor::shape() const { return view_->shape; }
const Strides& Tensor::strides() const { return view_->strides; }
std::uint64_t Tensor::offset() const { return static_cast<std::uint64_t>(view_->offset()); }
std::uint64_t Tensor::count() const { return view_->count(); }
bool Tensor::is_contiguous() const { return view_->is_contiguous(); }
const AllocationRecord& Tensor::allocation() const { return view_->storage->record; }
std::uint64_t Tensor::readbacks() const { return view_->storage->readbacks; }

Result<Tensor> Tensor::to(const Place& place) const {
    return guarded([&] {
        if (place == this->place()) {
            return *this;
        }
        const auto make = [&](const Place& where) {
            return TensorView::allocate(where, dtype(), shape(), {.name = view_->storage->name}, false, "to");
        };
        Tensor result = make(place);
        const std::uint64_t start = bytes_of(*view_, view_->offset());
        const std::uint64_t size = result.allocation().bytes;
        if (this->place().is_host() && is_contiguous()) {
            result.view_->storage->write(0, {view_->storage->bytes(start, size).get(), size});
            return result;
        }
        const Tensor on_host = place.is_host() ? result : make(Place::host());
        is_contiguous() ? view_->storage->read(start, all_bytes(on_host)) : read_packed(*this, all_bytes(on_host));
        if (!place.is_host()) {
            result.view_->storage->write(0, all_bytes(on_host));
        }
        return result;
    });
}

Result<void> Tensor::check_type(DType wanted) const {
    return guarded([&] {
        if (wanted != dtype()) {
            fail(ErrorCode::type_mismatch, "{} holds {}, not {}", view_->storage->describe(), to_string(dtype()),
                 to_string(wanted));
        }
    });
}

Result<void> Tensor::read_bytes(std::span<std::byte> data) const {
    return guarded([&] { read_packed(*this, data); });
}

Result<void> Tensor::read_element(DType wanted, const std::vector<std::uint64_t>& index, void* element) const {
    return guarded([&] {
        unwrap(check_type(wanted));
        if (!std::ranges::equal(index, shape(), std::less())) {
            fail(ErrorCode::out_of_range, "{} of shape {} has no element {}", view_->storage->describe(),
                 format_shape(shape()), format_shape(index));
        }
        if (view_->gpu_start) {
            unwrap(settled(*this).read_element(wanted, index, element));
            return;
        }
        const auto [first, end] = view_->span();
        std::int64_t at = view_->offset();
        for (std::size_t axis = 0; axis < rank(); ++axis) {
            at += static_cast<std::int64_t>(index[axis]) * strides()[axis];
        }
        // All of the view is worth copying only if later calls can use the copy.
        const auto [from, to] = view_->storage->keeps_copies() ? std::pair(first, end) : std::pair(at, at + 1);
        const detail::HostBytes bytes = view_->storage->bytes(bytes_of(*view_, from), bytes_of(*view_, to - from));
        const std::byte* found = bytes.get() + bytes_of(*view_, at - from);
        if (wanted == DType::boolean) {
            *static_cast<bool*>(element) = *found != std::byte{0};
        } else {
            std::memcpy(element, found, size_of(wanted));
        }
    });
}

Result<void> Tensor::write_bytes(std::span<const std::byte> data) const {
    return guarded([&] {
        TensorStorage& storage = *view_->storage;
        check_size(*view_, data.size());
        storage.check_writable();
        const auto [first, end] = view_->span();
        if (is_contiguous()) {
            storage.write(bytes_of(*view_, first), data);
        } else if (place().opaque() == nullptr) {
            unwrap(ops::copy(unwrap(from_bytes(place(), dtype(), data, shape())), {.out = *this}));
        } else {
            tensor::check_apart({*this, tensor::axis_labels(rank()), "the view"});
            std::vector<std::byte> bytes(bytes_of(*view_, end - first));
            storage.read(bytes_of(*view_, first), bytes);
            repack(*view_, bytes.data(), const_cast<std::byte*>(data.data()), false);
            storage.write(bytes_of(*view_, first), bytes);
        }
    });
}

Result<void*> Tensor::host_address(DType wanted, bool writes) const {
    return guarded([&]() -> void* {
        check_place(*view_, place().is_host(), "the host");
        unwrap(check_type(wanted));
        check_contiguous(*view_);
        if (writes) {
            view_->storage->check_writable();
        }
        return all_bytes(*this).data() + bytes_of(*view_, view_->offset());
    });
}

Result<Buffer> Tensor::buffer() const {
    return guarded([&] {
        check_place(*view_, place().device() != nullptr, "a device");
        check_contiguous(*view_);
        const std::scoped_lock lock(view_->buffer_mutex);
        const std::int64_t start = view_->offset();
        if (!view_->buffer || view_->buffer->second != view_->span()) {
            const Buffer view = unwrap(view_->storage->buffer().view(
                {.offset = bytes_of(*view_, start), .size = count() * size_of(dtype()), .has_fixed_size = true}));
            view_->buffer.emplace(view, view_->span());
        }
        return view_->buffer->first;
    });
}

Result<Transient> Tensor::as_transient() const {
    return guarded([&] {
        const Transient* whole = view_->storage->transient();
        if (whole == nullptr) {
            fail(ErrorCode::type_mismatch, "{} is not in a transient", view_->storage->describe());
        }
        check_contiguous(*view_);
        const std::scoped_lock lock(view_->buffer_mutex);
        const std::int64_t start = view_->offset();
        if (!view_->transient || view_->transient->second != view_->span()) {
            view_->transient.emplace(
                whole->view(
                    {.offset = bytes_of(*view_, start), .size = count() * size_of(dtype()), .has_fixed_size = true}),
                view_->span());
        }
        return view_->transient->first;
    });
}

Result<std::shared_ptr<OpaqueMemory>> Tensor::opaque_memory() const {
    return guarded([&] {
        check_place(*view_, place().opaque() != nullptr, "an opaque backend");
        return std::get<std::shared_ptr<OpaqueMemory>>(view_->storage->memory);
    });
}

}  // namespace ingot
