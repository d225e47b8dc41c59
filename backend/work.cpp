#include "backend/work.hpp"

#include "support/basics.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace ingot {
namespace {

using driver::Location;

/// Stands for a part of the submission's own memory until `place`, at an address that no real memory has.
class Placeholder final : public driver::Memory {
public:
    Placeholder(std::uint64_t number, std::byte* host)
        : address_((std::uint64_t{0xfff0} + number) << 48), host_(host) {}
    std::uint64_t address() const override { return address_; }
    std::byte* host() const override { return host_; }
    std::uint64_t size() const override { return 0; }

private:
    std::uint64_t address_;
    std::byte* host_;
};

struct Placeholders {
    std::byte somewhere{};
    Placeholder payload{0, &somewhere};
    Placeholder blocks{1, nullptr};
    Placeholder scratch{2, nullptr};
};

/// Never destroyed, so that a device with static lifetime can still flush its work.
const Placeholders& placeholders() {
    static const Placeholders* const instance = new Placeholders;
    return *instance;
}

ByteRange addresses(Location at, std::uint64_t size) { return {at.address(), at.address() + size}; }

}  // namespace

void Work::reset(bool derive_barriers) {
    derive_barriers_ = derive_barriers;
    if (payload_.capacity() > 16 * mib) {
        payload_ = std::vector<std::byte>();
    }
    const auto clear_all = [](auto&... arrays) { (arrays.clear(), ...); };
    clear_all(operations_, arguments_, blocks_, payload_, links_, payload_links_, uploads_, native_buffers_, accesses_,
              wave_);
    device_scratch_ = 0;
    bounce_size_ = 0;
}

std::size_t Work::grow(std::vector<std::byte>& bytes, std::size_t size) {
    const std::size_t offset = bytes.size();
    bytes.resize(offset + align_up(size, 16));
    return offset;
}

void Work::add(const driver::Operation& operation) {
    if (std::ranges::any_of(accesses_, [&](const auto& each) { return wave_.conflicts(each.first, each.second); })) {
        barrier();
    }
    for (const auto& [range, writes] : accesses_) {
        wave_.add(range, writes);
    }
    accesses_.clear();
    operations_.push_back(operation);
}

void Work::barrier() {
    if (derive_barriers_) {
        operations_.emplace_back(driver::Barrier{});
        wave_.clear();
    }
}

void Work::isolate(std::size_t first) {
    if (derive_barriers_) {
        operations_.emplace(operations_.begin() + static_cast<std::ptrdiff_t>(first), driver::Barrier{});
        barrier();
    }
}

void Work::fill(Location destination, std::uint64_t size, std::uint32_t pattern) {
    // Drivers fill whole words, so the bytes at either end are written instead.
    const std::uint64_t head = std::min(size, align_up(destination.offset, 4) - destination.offset);
    const std::uint64_t body = (size - head) / 4 * 4;
    write(destination, std::as_bytes(std::span(&pattern, 1)).first(head));
    pattern = std::rotr(pattern, static_cast<int>(8 * head));
    if (body != 0) {
        access(addresses(destination + head, body), true);
        add(driver::Fill{destination + head, body, pattern});
    }
    write(destination + head + body, std::as_bytes(std::span(&pattern, 1)).first(size - head - body));
}

void Work::write(Location destination, std::span<const std::byte> data) {
    if (!data.empty()) {
        const Location source{&placeholders().payload, payload_.size()};
        payload_.insert(payload_.end(), data.begin(), data.end());
        copy(source, destination, data.size());
    }
}

void Work::copy(Location source, Location destination, std::uint64_t size) {
    if (size == 0 || source.address() == destination.address()) {
        return;
    }
    // CUDA makes the host wait for a copy from host memory to host memory.
    const bool host_to_host = source.memory->host() != nullptr && destination.memory->host() != nullptr;
    if (host_to_host || addresses(source, size).overlaps(addresses(destination, size))) {
        copy_through_scratch(source, destination, size);
    } else {
        copy_apart(source, destination, size);
    }
}

void Work::copy_apart(Location source, Location destination, std::uint64_t size) {
    access(addresses(source, size), false);
    access(addresses(destination, size), true);
    add(driver::Copy{source, destination, size});
}

Location Work::bounce(std::uint64_t size) {
    if (bounce_size_ < size) {
        bounce_size_ = std::bit_ceil(size);
        bounce_ = add_device_scratch(bounce_size_);
    }
    return bounce_;
}

void Work::copy_through_scratch(Location source, Location destination, std::uint64_t size) {
    const std::uint64_t piece = std::min(size, largest_bounce);
    bounce(piece);
    // Each piece is read before any later one overwrites it.
    const bool backwards = destination.address() > source.address();
    for (std::uint64_t done = 0; done < size; done += piece) {
        const std::uint64_t length = std::min(piece, size - done);
        const std::uint64_t offset = backwards ? size - done - length : done;
        copy_apart(source + offset, bounce_, length);
        copy_apart(bounce_, destination + offset, length);
    }
}

Location Work::upload_arguments(Bytes arguments, std::size_t size) {
    uploads_.push_back({arguments.offset, add_block(size).offset, size});
    return {&placeholders().blocks, uploads_.back().block};
}

Location Work::add_host_scratch(std::size_t size) {
    payload_.resize(align_up(payload_.size(), 16));
    return {&placeholders().payload, grow(payload_, size)};
}

Location Work::add_device_scratch(std::uint64_t size) {
    return {&placeholders().scratch, std::exchange(device_scratch_, device_scratch_ + align_up(size, 16))};
}

Work::Cursor Work::mark() {
    bounce_size_ = 0;
    return {operations_.size(), arguments_.size(), blocks_.size(), links_.size()};
}

void Work::add_native(const NativeCallback& callback, std::vector<driver::Range> buffers) {
    const auto index = static_cast<std::uint32_t>(native_buffers_.size());
    add(driver::Native{&callback, native_buffers_.emplace_back(std::move(buffers)), index});
}

void Work::settle(Location blocks, Location payload, Location scratch) {
    for (const auto& [at, block] : links_) {
        const std::uint64_t address = (blocks + block.offset).address();
        std::memcpy(data(at), &address, sizeof address);
    }
    for (const auto& [at, offset] : payload_links_) {
        const std::uint64_t address = (payload + offset).address();
        std::memcpy(data(at), &address, sizeof address);
    }
    for (const Upload& upload : uploads_) {
        std::memcpy(blocks_.data() + upload.block, arguments_.data() + upload.arguments, upload.size);
    }
    const Placeholders& parts = placeholders();
    const auto move = [&](Location& at) {
        if (at.memory == &parts.payload) {
            at = payload + at.offset;
        } else if (at.memory == &parts.blocks) {
            at = blocks + at.offset;
        } else if (at.memory == &parts.scratch) {
            at = scratch + at.offset;
        }
    };
    const auto move_all = [&](auto&... locations) { (move(locations), ...); };
    const auto move_linear = [&](auto& side) {
        if (auto* linear = std::get_if<driver::LinearPlace>(&side)) {
            move(linear->start);
        }
    };
    for (driver::Operation& operation : operations_) {
        std::visit(
            Overloaded{[&](driver::Copy& copy) { move_all(copy.source, copy.destination); },
                       [&](driver::IndirectLaunch& launch) { move_all(launch.counts, launch.refused, launch.scratch); },
                       [&](driver::Fill& fill) { move(fill.destination); },
                       [&](driver::ImageCopy& copy) { move_linear(copy.source); },
                       [&](driver::BatchLaunch& launch) { move(launch.records); },
                       [&](driver::Timestamp& stamp) { move(stamp.destination); }, [](auto&) {}},
            operation);
    }
}

void Work::place_retained(const Allocation& memory) {
    const Location start = memory.location();
    settle(start, start + blocks_.size(), start + align_up(staging_size(), 16));
}

bool Work::overwrite(const Cursor& begin, const Cursor& end, Work& other, const Allocation& memory) {
    const Cursor size = other.mark();
    if (begin.operations + size.operations != end.operations || begin.arguments + size.arguments != end.arguments ||
        begin.blocks + size.blocks != end.blocks || begin.links + size.links != end.links ||
        !other.payload_links_.empty()) {
        return false;
    }
    other.settle(memory.location() + begin.blocks, {}, {});
    std::ranges::copy(other.arguments_, data({false, begin.arguments}));
    std::ranges::copy(other.blocks_, data({true, begin.blocks}));
    if (auto* launch = std::get_if<driver::Launch>(&operations_[end.operations - 1])) {
        launch->groups = std::get<driver::Launch>(other.operations_.back()).groups;
    }
    return true;
}

void Work::place(const Allocation* staging, const Allocation* scratch) {
    if (staging == nullptr && scratch == nullptr) {
        return;
    }
    const Location host = staging != nullptr ? staging->location() : Location{};
    const Location device = scratch != nullptr ? scratch->location() : Location{};
    settle(device, host + blocks_.size(), device + blocks_.size());
    if (staging != nullptr) {
        std::ranges::copy(payload_, std::ranges::copy(blocks_, staging->host()).out);
    }
    if (!blocks_.empty()) {
        const std::array<driver::Operation, 2> upload{driver::Copy{host, device, blocks_.size()}, driver::Barrier{}};
        operations_.insert(operations_.begin(), upload.begin(), upload.begin() + (derive_barriers_ ? 2 : 1));
    }
}

}  // namespace ingot
