// DLPack. Integers that no tensor has cross over as bytes, along one more axis.
#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"

#include <ingot/tensor_exchange.hpp>

#include <algorithm>

namespace ingot::python {
namespace {

template <class Managed>
constexpr bool is_versioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* capsule_name = is_versioned<Managed> ? "dltensor_versioned" : "dltensor";

/// Describes the memory of another managed tensor in its own way, and gives that tensor back when it is deleted.
template <class Managed>
struct Relabelled {
    explicit Relabelled(Managed* given) : inner(given), managed(*given) {
        const DLTensor& from = given->dl_tensor;
        shape.assign(from.shape, from.shape + std::max(from.ndim, 0));
        strides.resize(shape.size());
        std::int64_t packed = 1;
        for (std::size_t axis = shape.size(); axis-- != 0; packed *= shape[axis]) {
            strides[axis] = from.strides != nullptr ? from.strides[axis] : packed;
        }
        managed.manager_ctx = this;
    }

    Managed* labelled(DLDataType type) {
        managed.dl_tensor.dtype = type;
        managed.dl_tensor.ndim = static_cast<std::int32_t>(shape.size());
        managed.dl_tensor.shape = shape.data();
        managed.dl_tensor.strides = strides.data();
        return &managed;
    }

    static void release(Managed* own) {
        const std::unique_ptr<Relabelled> self(static_cast<Relabelled*>(own->manager_ctx));
        if (self->inner->deleter != nullptr) {
            self->inner->deleter(self->inner);
        }
    }

    Managed* inner;
    Managed managed;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    Streams streams;
};

/// The tensor, whether it is read-only, and NumPy's name for its type if it holds bytes that stand for integers.
using Taken = std::tuple<Tensor, bool, std::string>;

/// It owns `given` from now on.
template <class Managed>
Taken take(const Executor& self, Managed* given) {
    auto* own = new Relabelled<Managed>(given);
    own->managed.deleter = [](Managed* managed) { later([managed] { Relabelled<Managed>::release(managed); }); };
    std::unique_ptr<Managed, void (*)(Managed*)> untaken(&own->managed, Relabelled<Managed>::release);
    DLDataType type = given->dl_tensor.dtype;
    std::string name;
    if (type.lanes == 1 && ((type.code == kDLInt && (type.bits == 8 || type.bits == 16)) ||
                            (type.code == kDLUInt && (type.bits == 16 || type.bits == 64)))) {
        name = fmt::format("{}int{}", type.code == kDLUInt ? "u" : "", type.bits);
        std::ranges::for_each(own->strides, [&](std::int64_t& stride) { stride *= type.bits / 8; });
        own->shape.push_back(type.bits / 8);
        own->strides.push_back(1);
        type = {kDLUInt, 8, 1};
    }
    bool is_read_only = false;
    if constexpr (is_versioned<Managed>) {
        is_read_only = (given->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
    }
    // Later work is ordered on the caller's streams, but those may by then be others.
    return self.run([&](const std::optional<Context>& context) -> Result<Taken> {
        const Tensor tensor = unwrap(from_dlpack(self.device(), own->labelled(type), context));
        static_cast<void>(untaken.release());
        return Taken{tensor, is_read_only, name};
    });
}

Taken take_capsule(const Executor& self, nb::handle capsule) {
    if (PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensor>) != 0) {
        void* managed = PyCapsule_GetPointer(capsule.ptr(), capsule_name<DLManagedTensor>);
        PyCapsule_SetName(capsule.ptr(), "used_dltensor");
        return take(self, static_cast<DLManagedTensor*>(managed));
    }
    auto* managed = static_cast<DLManagedTensorVersioned*>(
        PyCapsule_GetPointer(capsule.ptr(), capsule_name<DLManagedTensorVersioned>));
    if (managed == nullptr) {
        throw nb::python_error();
    }
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
        fail(ErrorCode::unsupported, "the array has version {} of DLPack", managed->version.major);
    }
    PyCapsule_SetName(capsule.ptr(), "used_dltensor_versioned");
    return take(self, managed);
}

/// Nothing if the array's type has no C functions.
std::optional<Taken> take_directly(const Executor& self, nb::handle array) {
    const DLPackExchangeAPI* api = exchange_api_of(array.type());
    if (api == nullptr) {
        return std::nullopt;
    }
    DLManagedTensorVersioned* managed = nullptr;
    if (api->managed_tensor_from_py_object_no_sync(array.ptr(), &managed) != 0) {
        throw nb::python_error();
    }
    return take(self, managed);
}

/// `integers` is DLPack's code, if the last axis holds the bytes of an integer.
template <class Managed>
nb::object give(const Executor& self, const Tensor& tensor, void* stream, std::optional<std::uint8_t> integers) {
    const Streams streams = self.runtime->streams.current();
    const auto known = std::ranges::find(*streams, stream, &Stream::handle);
    const Context& context = (known != streams->end() ? *known : streams->front()).context;
    auto* own = new Relabelled<Managed>(unwrap(in_order(streams, context, [&] {
        if constexpr (is_versioned<Managed>) {
            return to_dlpack(tensor, context);
        } else {
            return to_legacy_dlpack(tensor, context);
        }
    })));
    own->managed.deleter = Relabelled<Managed>::release;
    own->streams = streams;
    DLDataType type = own->managed.dl_tensor.dtype;
    if (integers) {
        const std::int64_t size = own->shape.back();
        own->shape.pop_back();
        std::ranges::for_each(own->strides, [&](std::int64_t& stride) { stride /= size; });
        type = {*integers, static_cast<std::uint8_t>(8 * size), 1};
    }
    const nb::object capsule = nb::steal(PyCapsule_New(own->labelled(type), capsule_name<Managed>, [](PyObject* left) {
        if (PyCapsule_IsValid(left, capsule_name<Managed>) != 0) {
            Relabelled<Managed>::release(static_cast<Managed*>(PyCapsule_GetPointer(left, capsule_name<Managed>)));
        }
    }));
    // Nothing says how long another library's stream lasts, so it is used only now.
    if (stream != nullptr && known == streams->end()) {
        without_gil([&] { follow(unwrap(self.device().wrap_context({.cuda_stream = stream})), context); });
    }
    return capsule;
}

}  // namespace

void bind_exchange(nb::class_<Executor>& executor) {
    executor.def("take_capsule", take_capsule)
        .def("take_directly", take_directly)
        .def("stream",
             [](const Executor& self) {
                 const Stream stream = self.runtime->streams.current()->front();
                 return reinterpret_cast<std::uintptr_t>(
                     stream.handle != nullptr ? stream.handle : unwrap(stream.context.native()).cuda_stream);
             })
        .def(
            "give",
            [](const Executor& self, const Tensor& tensor, std::uintptr_t stream, bool versioned,
               std::optional<std::uint8_t> integers) {
                return (versioned ? give<DLManagedTensorVersioned>
                                  : give<DLManagedTensor>)(self, tensor, reinterpret_cast<void*>(stream),
                                                           integers);  // NOLINT(performance-no-int-to-ptr)
            },
            nb::arg(), nb::arg(), nb::arg(), maybe);
}

}  // namespace ingot::python
