#pragma once

#include <ingot/driver.hpp>

#include <memory>

namespace ingot::test {

/// Memory of the host's that stands for a device's. It starts as garbage.
class HostMemory : public driver::Memory {
public:
    explicit HostMemory(const driver::MemoryDesc& desc);

    std::uint64_t address() const override { return reinterpret_cast<std::uintptr_t>(bytes_.get()); }
    std::byte* host() const override { return is_host_ ? bytes_.get() : nullptr; }
    std::uint64_t size() const override { return size_; }

private:
    std::unique_ptr<std::byte, void (*)(void*)> bytes_;
    std::uint64_t size_;
    bool is_host_;
};

/// Does a copy or a fill of such memory, and nothing for another operation.
void move_host_bytes(const driver::Operation& operation);

/// The backend "host": it compiles generated CUDA with g++, behind tests/host/shim.hpp, and runs each submission at
/// once. Its graphs skip random parts of the rounds that do not run. It has no textures.
std::unique_ptr<driver::Driver> make_host_driver();

}  // namespace ingot::test
