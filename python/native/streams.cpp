#include "python/native/streams.hpp"

#include <algorithm>
#include <unordered_map>

namespace ingot::python {
namespace {

struct Producers {
    /// It keeps each type alive, so that no other type gets its address.
    std::unordered_map<PyObject*, const DLPackExchangeAPI*> by_type;
    std::vector<const DLPackExchangeAPI*> tables;
};

Producers& producers() {
    static auto* const known = new Producers;
    return *known;
}

const DLPackExchangeAPI* look_up_api(nb::handle type) {
    const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) {
        return nullptr;
    }
    const auto* header =
        static_cast<DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) {
        header = header->prev_api;
    }
    return reinterpret_cast<const DLPackExchangeAPI*>(header);
}

}  // namespace

const DLPackExchangeAPI* exchange_api_of(nb::handle type) {
    Producers& known = producers();
    if (const auto entry = known.by_type.find(type.ptr()); entry != known.by_type.end()) {
        return entry->second;
    }
    const DLPackExchangeAPI* api = look_up_api(type);
    if (api != nullptr) {
        known.by_type.emplace(type.inc_ref().ptr(), api);
        if (std::ranges::find(known.tables, api) == known.tables.end()) {
            known.tables.push_back(api);
        }
    }
    return api;
}

void follow(const Context& waiting, const Context& first) {
    unwrap(waiting.submit({}, {.gpu_waits = {unwrap(first.submit({}))}}));
}

CallerStreams::CallerStreams(const Device& device)
    : device_(device),
      ordinal_(unwrap(device.native()).cuda_device),
      latest_(std::make_shared<std::vector<Stream>>(1, Stream{.context = device.context()})) {}

void CallerStreams::find_current(std::vector<Found>& found) {
    const auto add = [&](void* handle, nb::object owner) {
        // The default stream is ordered against each thread's own, which DLPack calls 2.
        handle = reinterpret_cast<std::uintptr_t>(handle) <= 2 ? default_stream : handle;
        if (std::ranges::find(found, handle, &Found::first) == found.end()) {
            found.emplace_back(handle, std::move(owner));
        }
    };
    static const std::array names{PyUnicode_InternFromString("torch"), PyUnicode_InternFromString("cupy")};
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (!getters_[i] && PyDict_GetItem(PyImport_GetModuleDict(), names[i]) != nullptr) {
            // The result is false while the library is being imported.
            const nb::object getter = nb::module_::import_("ingot._streams").attr("getter_of")(nb::handle(names[i]));
            if (getter.is_type()) {
                exchange_api_of(getter);
                getters_[i] = nb::none();
            } else if (!getter.is(Py_False)) {
                getters_[i] = getter;
            }
        }
    }
    for (const DLPackExchangeAPI* api : producers().tables) {
        void* handle = nullptr;
        if (api->current_work_stream(kDLCUDA, ordinal_, &handle) != 0) {
            throw nb::python_error();
        }
        add(handle, {});
    }
    for (const nb::object& getter : getters_) {
        if (getter && !getter.is_none()) {
            const nb::object pair = getter(ordinal_);
            add(PyLong_AsVoidPtr(nb::object(pair[0]).ptr()), pair[1]);
        }
    }
}

Stream CallerStreams::stream_for(const Found& found) {
    constexpr std::size_t most_known = 64;
    if (const auto entry = known_.find(found.first); entry != known_.end()) {
        return entry->second;
    }
    if (known_.size() >= most_known) {
        known_.clear();
    }
    const Stream stream{found.first, found.second ? hold(found.second) : nullptr,
                        unwrap(device_.wrap_context({.cuda_stream = found.first}))};
    return known_.emplace(found.first, stream).first->second;
}

Streams CallerStreams::current() {
    std::vector<Found> found;
    if (ordinal_ >= 0) {
        find_current(found);
    }
    if (!found.empty() && !std::ranges::equal(found, *latest_, {}, &Found::first, &Stream::handle)) {
        auto streams = std::make_shared<std::vector<Stream>>();
        std::ranges::transform(found, std::back_inserter(*streams),
                               [&](const Found& each) { return stream_for(each); });
        latest_ = std::move(streams);
    }
    return latest_;
}

}  // namespace ingot::python
