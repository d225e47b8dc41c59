#include <ingot/exchange.hpp>

#include "backend/device_parts.hpp"
#include "scheme/state.hpp"

#include <cstring>

namespace ingot {
namespace {

detail::Locator locator_of(std::shared_ptr<const BufferSource> source) {
    // The locator holds what the source gave last, so that the handle stays alive until it is used.
    return [source = std::move(source), held = std::optional<Buffer>()]() mutable {
        if (!source) {
            fail(ErrorCode::invalid_argument, "its buffer source is null");
        }
        if (const std::optional<Transient> transient = source->as_transient()) {
            return Resource(*transient);
        }
        return Resource(held.emplace(unwrap(source->buffer())));
    };
}

std::shared_ptr<DeviceParts> parts_of(const Buffer& buffer) {
    const BufferHandle handle = buffer;
    return DeviceParts::of(buffer.backend(), {handle.backend, handle.device});
}

/// Waits for a withdrawal's length. Unlike `Buffer::read`, this does not count as having reported a failure.
std::uint32_t await_length(const Buffer& length, TimelineValue value) {
    const std::shared_ptr<DeviceParts> parts = parts_of(length);
    parts->scheduler.wait_for_value(value, forever);
    const ReadLock lock = parts->resources.read();
    const driver::Location place = span_of(parts->resources.get(lock, length.handle()), 0, 4).location();
    std::uint32_t count = 0;
    std::memcpy(&count, place.memory->host() + place.offset, sizeof count);
    return count;
}

std::uint64_t size_of_copy(const detail::WithdrawnCopy& copy, TimelineValue value) {
    const std::uint64_t room = copy.bytes.size();
    return copy.length ? copy.element_size *
                             std::min<std::uint64_t>(await_length(*copy.length, value), room / copy.element_size)
                       : room;
}

}  // namespace

void detail::WithdrawalState::locate(const Resource& resource) {
    const Resource before = std::exchange(located, resource);
    if ((may_be_transient(before) || may_be_transient(resource)) && key_of(before) != key_of(resource)) {
        if (const auto owner = scheme.lock()) {
            owner->invalidate();
        }
    }
}

TimelineValue Submission::value() const { return state_->value; }

Result<void> Submission::wait(Timeout timeout) const { return state_->device.wait(state_->value, timeout); }

void Deposit::bind(const Resource& buffer) const {
    state_->target = [buffer] { return buffer; };
}

void Deposit::bind(std::shared_ptr<const BufferSource> source) const { state_->target = locator_of(std::move(source)); }

Result<void> Deposit::write_bytes(std::span<const std::byte> data) const {
    return guarded([&] {
        const BufferDesc desc = unwrap(state_->device.backend().buffer_desc(state_->buffer()));
        if (data.size() > desc.capacity) {
            fail(ErrorCode::out_of_range, "a deposit of {} bytes is past the capacity of buffer \"{}\", which is {}",
                 data.size(), desc.name, desc.capacity);
        }
        state_->whole = std::vector(data.begin(), data.end());
        state_->parts.clear();
    });
}

Result<void> Deposit::write_bytes_at(std::span<const std::byte> data, std::uint64_t offset) const {
    return guarded([&] {
        state_->check_part(offset, data.size(), unwrap(state_->device.backend().buffer_desc(state_->buffer())));
        state_->parts.push_back({offset, {data.begin(), data.end()}});
    });
}

void Withdrawal::bind(const Resource& resource) const {
    state_->source = [resource] { return resource; };
    state_->buffer_source = nullptr;
    state_->locate(resource);
}

void Withdrawal::bind(std::shared_ptr<const BufferSource> source) const {
    const std::optional<Transient> transient = source ? source->as_transient() : std::nullopt;
    state_->buffer_source = source;
    state_->source = locator_of(std::move(source));
    state_->locate(transient ? Resource(*transient) : Resource(BufferHandle{}));
}

ClaimResult Withdrawal::claim(const Submission& submission) const {
    auto& copies = submission.state_->copies;
    const auto entry = copies.find(std::weak_ptr<detail::WithdrawalState>(state_));
    if (entry == copies.end()) {
        return Error{ErrorCode::invalid_argument,
                     fmt::format("submission {} does not have this withdrawal", submission.value())};
    }
    const std::optional<detail::WithdrawnCopy> copy = std::exchange(entry->second, std::nullopt);
    if (!copy) {
        return Error{ErrorCode::invalid_argument,
                     fmt::format("submission {}'s copy was already claimed", submission.value())};
    }
    return Claim(*copy, submission.value());
}

Result<void> Claim::wait(Timeout timeout) const {
    const BufferHandle buffer = copy_.bytes;
    return copy_.bytes.backend().wait({buffer.backend, buffer.device}, value_, timeout);
}

std::uint64_t Claim::size() const {
    const Result<std::uint64_t> size = guarded([&] { return size_of_copy(copy_, value_); });
    return size ? size.value() : 0;
}

Result<std::uint32_t> Claim::gpu_length() const {
    return guarded([&] {
        if (!copy_.length) {
            fail(ErrorCode::invalid_argument, "the withdrawal was not given a GpuLength");
        }
        unwrap(wait());
        return unwrap(copy_.length->read<std::uint32_t>())[0];
    });
}

Result<Buffer> Claim::wait_for_data() const {
    return guarded([&] {
        unwrap(wait());
        return copy_.length ? unwrap(copy_.bytes.view({.size = size_of_copy(copy_, value_)})) : copy_.bytes;
    });
}

bool Claim::ready() const {
    // Unlike `wait`, this must not count as having reported a failure.
    const Result<void> done =
        guarded([&] { parts_of(copy_.bytes)->scheduler.wait_for_value(value_, Timeout::zero()); });
    return done || done.error().code != ErrorCode::timeout;
}

}  // namespace ingot
