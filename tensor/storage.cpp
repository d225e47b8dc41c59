#include "tensor/storage.hpp"

#include "support/failure.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {

std::string Place::name() const {
    if (const Device* own = device()) {
        const Result<AdapterInfo> adapter = own->backend().device_adapter(*own);
        return adapter ? fmt::format("{}:{}", adapter->backend, adapter->index) : "a destroyed device";
    }
    return is_host() ? "host" : opaque()->name();
}

namespace detail {
namespace {

HostBytes allocate_host(std::uint64_t size) {
    // DLPack asks for this much.
    constexpr std::align_val_t alignment{256};
    void* memory = ::operator new(size, alignment, std::nothrow);
    if (memory == nullptr) {
        fail(ErrorCode::out_of_memory, "the host has no memory for {} bytes", size);
    }
    return {static_cast<std::byte*>(memory), [](std::byte* bytes) { ::operator delete(bytes, alignment); }};
}

std::uint64_t next_id() {
    static std::atomic<std::uint64_t> last{0};
    return ++last;
}

}  // namespace

TensorStorage::TensorStorage(Place own_place, DType own_type, Memory own_memory, std::uint64_t bytes,
                             std::string operation, std::string own_name)
    : place(std::move(own_place)),
      type(own_type),
      memory(std::move(own_memory)),
      record{next_id(), bytes, std::move(operation)},
      name(std::move(own_name)) {
    if (size_of(type) == 0) {
        fail(ErrorCode::invalid_argument, "{} is not a DType", static_cast<int>(type));
    }
}

std::shared_ptr<TensorStorage> TensorStorage::allocate(const Place& place, DType type, std::uint64_t bytes, bool zeroed,
                                                       std::string operation, const std::string& name) {
    const auto make = [&](Memory memory) {
        auto made = std::make_shared<TensorStorage>(place, type, std::move(memory), bytes, std::move(operation), name);
        made->own_address = place.opaque() == nullptr ? std::optional(made->address()) : std::nullopt;
        return made;
    };
    if (const Device* device = place.device()) {
        return make(unwrap(device->create_buffer(
            {.size = bytes, .flags = zeroed ? BufferFlags::none : BufferFlags::uninitialized, .name = name})));
    }
    if (place.is_host()) {
        const HostBytes memory = allocate_host(bytes);
        std::memset(memory.get(), 0, zeroed ? bytes : 0);
        return make(memory);
    }
    const std::shared_ptr<OpaqueMemory> memory = unwrap(place.opaque()->allocate(bytes));
    if (!memory || memory->size() < bytes) {
        fail(ErrorCode::driver_failed, "{} was asked for {} bytes, but gave {}", place.name(), bytes,
             memory ? memory->size() : 0);
    }
    if (zeroed && bytes != 0) {
        unwrap(memory->write(0, std::vector<std::byte>(bytes)));
    }
    return make(memory);
}

const Buffer& TensorStorage::buffer() const {
    if (transient() != nullptr) {
        fail(ErrorCode::type_mismatch,
             "{} is in a transient, which exists only within a submission; use it in a scheme, and withdraw it to read "
             "it",
             describe());
    }
    return std::get<Buffer>(memory);
}

bool TensorStorage::shares_addresses_with(const TensorStorage& other) const {
    if (own_address && other.own_address) {
        return this == &other;
    }
    return transient() != nullptr && other.transient() != nullptr ? transient()->whole() == other.transient()->whole()
                                                                  : transient() == other.transient();
}

std::uint64_t TensorStorage::address() const {
    if (own_address) {
        return *own_address;
    }
    if (const Transient* own = transient()) {
        return own->offset();
    }
    return is_on_device() ? unwrap(buffer().state()).address
                          : reinterpret_cast<std::uintptr_t>(std::get<HostBytes>(memory).get());
}

std::string TensorStorage::describe() const {
    return name.empty() ? fmt::format("tensor {} (from {})", record.id, record.operation)
                        : fmt::format("tensor \"{}\"", name);
}

void TensorStorage::check_writable() const {
    if (is_read_only) {
        fail(ErrorCode::type_mismatch, "{} is read-only", describe());
    }
}

void TensorStorage::read(std::uint64_t offset, std::span<std::byte> data) {
    if (data.empty()) {
        return;
    }
    if (const auto* host = std::get_if<HostBytes>(&memory)) {
        std::memcpy(data.data(), host->get() + offset, data.size());
        return;
    }
    unwrap(is_on_device() ? buffer().read(data, offset)
                          : std::get<std::shared_ptr<OpaqueMemory>>(memory)->read(offset, data));
    ++readbacks;
}

void TensorStorage::write(std::uint64_t offset, std::span<const std::byte> data) {
    if (data.empty()) {
        return;
    }
    if (const auto* host = std::get_if<HostBytes>(&memory)) {
        std::memmove(host->get() + offset, data.data(), data.size());
    } else if (is_on_device()) {
        unwrap(buffer().write(data, offset));
    } else {
        ++own_writes_;
        unwrap(std::get<std::shared_ptr<OpaqueMemory>>(memory)->write(offset, data));
    }
}

std::optional<std::uint64_t> TensorStorage::version() const {
    const std::optional<std::uint64_t> outer =
        is_on_device() ? unwrap(buffer().state()).version : std::get<std::shared_ptr<OpaqueMemory>>(memory)->version();
    return outer ? std::optional(*outer + own_writes_) : std::nullopt;
}

HostBytes TensorStorage::bytes(std::uint64_t offset, std::uint64_t size) {
    if (const auto* host = std::get_if<HostBytes>(&memory)) {
        return {*host, host->get() + offset};
    }
    const std::scoped_lock lock(copy_mutex_);
    // The version is taken first, so a write that races with the copy only makes the copy look older than it is.
    const std::optional<std::uint64_t> now = version();
    if (now != copied_version_) {
        copies_.clear();
    }
    const auto holds = [](const Piece& outer, const Piece& inner) {
        return outer.offset <= inner.offset && inner.offset + inner.size <= outer.offset + outer.size;
    };
    Piece wanted{offset, size, nullptr};
    std::uint64_t kept = 0;
    for (const Piece& piece : copies_) {
        if (holds(piece, wanted)) {
            return {piece.bytes, piece.bytes.get() + (offset - piece.offset)};
        }
        kept += piece.size;
    }
    // Many pieces, or ones that overlap as columns do, give way to one copy of everything.
    constexpr std::size_t most_pieces = 64;
    if (copies_.size() == most_pieces || kept + size > record.bytes) {
        wanted = {0, record.bytes, nullptr};
    }
    wanted.bytes = allocate_host(wanted.size);
    read(wanted.offset, {wanted.bytes.get(), wanted.size});
    if (now) {
        copied_version_ = *now;
        std::erase_if(copies_, [&](const Piece& piece) { return holds(wanted, piece); });
        copies_.push_back(wanted);
    }
    return {wanted.bytes, wanted.bytes.get() + (offset - wanted.offset)};
}

}  // namespace detail
}  // namespace ingot
