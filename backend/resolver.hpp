#pragma once

/// Checks commands against a device's objects, and turns them into driver operations. It changes nothing on the
/// device, so a command that throws refuses its whole list. The device's lock must be held.

#include "backend/device_core.hpp"
#include "commands/recording.hpp"

namespace ingot {

class DispatchResolver;

/// Adds the host writes and then the commands.
void resolve_list(const DeviceCore& device, const Recording& recording, std::span<const HostWrite> writes, Job& job);

void resolve(const DeviceCore& device, const Recording& recording, const Command& command, DispatchResolver& dispatches,
             Job& job);
void resolve(const DeviceCore& device, const command::Fill& fill, Job& job);
void resolve(const DeviceCore& device, const command::Copy& copy, Job& job);
void resolve(const DeviceCore& device, const HostWrite& write, Job& job);

}  // namespace ingot
