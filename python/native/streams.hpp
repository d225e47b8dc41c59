#pragma once

/// The CUDA streams that are current in the caller's other libraries. All work is ordered on each of them, because any
/// array may be shared with any of those libraries.

#include "python/native/interpreter.hpp"

#include <ingot/device.hpp>

#include <dlpack/dlpack.h>

#include <map>
#include <vector>

namespace ingot::python {

struct Stream {
    /// Null for the device's own context.
    void* handle = nullptr;
    /// The library's object, which keeps the stream alive.
    std::shared_ptr<const void> owner;
    Context context;
};
/// Never empty. Work runs on the first.
using Streams = std::shared_ptr<const std::vector<Stream>>;

/// What CUDA and DLPack call the default stream.
inline void* const default_stream = reinterpret_cast<void*>(1);  // NOLINT(performance-no-int-to-ptr)

/// The table of DLPack's C functions for an object's type, or null.
const DLPackExchangeAPI* exchange_api_of(nb::handle type);

/// Makes the later work of one context follow what another context's stream has now. The host does not wait.
void follow(const Context& waiting, const Context& first);

/// It needs the GIL.
class CallerStreams {
public:
    explicit CallerStreams(const Device& device);

    /// The GPU's number in CUDA, or -1.
    int ordinal() const { return ordinal_; }
    Streams current();

private:
    using Found = std::pair<void*, nb::object>;

    void find_current(std::vector<Found>& found);
    Stream stream_for(const Found& found);

    Device device_;
    int ordinal_;
    /// For PyTorch and CuPy, once they are imported: a function from the GPU's number to its stream and the owner, or
    /// `None` if the C functions tell the stream.
    std::array<nb::object, 2> getters_;
    std::map<void*, Stream> known_;
    Streams latest_;
};

}  // namespace ingot::python
