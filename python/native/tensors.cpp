// Tensors, their views, and their traffic with the host.
#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"

#include <ingot/tensor_exchange.hpp>
#include <ingot/tensor_ops.hpp>

namespace ingot::python {
namespace {

/// The same bytes as another type.
Tensor reinterpret(const Tensor& tensor, DType type, const Shape& shape) {
    const Device& device = *tensor.place().device();
    const Result<Transient> transient = tensor.as_transient();
    return unwrap(transient ? Tensor::wrap(device, transient.value(), type, shape)
                            : Tensor::wrap(device, unwrap(tensor.buffer()), type, shape));
}

/// The tensor is contiguous. Its buffer is read, because the tensor itself would keep a copy on the host.
void read(const Executor& self, const Tensor& tensor, nb::handle into) {
    const HostBytes bytes(into, true);
    self.wait_for_streams();
    without_gil([&] { unwrap(unwrap(tensor.buffer()).read(bytes.span())); });
}

}  // namespace

void bind_tensors(nb::module_& module, nb::class_<Executor>& executor) {
    bind_enum<DType>(module, "DType", {"f32", "f64", "f16", "bf16", "i32", "i64", "u32", "u8", "boolean"});
    nb::class_<Tensor>(module, "Tensor")
        .def_prop_ro("dtype", &Tensor::dtype)
        .def_prop_ro("shape", &Tensor::shape)
        .def_prop_ro("strides", &Tensor::strides)
        .def_prop_ro("offset", &Tensor::offset)
        .def_prop_ro("is_contiguous", &Tensor::is_contiguous)
        .def_prop_ro("storage", [](const Tensor& self) { return self.allocation().id; })
        .def("reshape",
             [](const Tensor& self, const Shape& shape) {
                 const Result<Tensor> view = self.reshape(shape);
                 return view ? std::optional(view.value()) : std::nullopt;
             })
        .def("restride", [](const Tensor& self, const Shape& shape, const Strides& strides,
                            std::uint64_t offset) { return unwrap(self.restride(shape, strides, offset)); })
        .def("reinterpret", reinterpret)
        .def("handle", [](const Tensor& self) { return unwrap(unwrap(self.buffer()).bindless_index()).bits; });
    executor
        .def("allocate",
             [](const Executor& self, DType type, const Shape& shape, bool zeroed) {
                 return without_gil([&] {
                     return unwrap((zeroed ? Tensor::zeros : Tensor::uninitialized)(self.device(), type, shape, {}));
                 });
             })
        .def("upload",
             [](const Executor& self, DType type, const Shape& shape, nb::handle data) {
                 const HostBytes bytes(data);
                 return without_gil(
                     [&] { return unwrap(Tensor::from_bytes(self.device(), type, bytes.span(), shape)); });
             })
        .def("read", read)
        .def("load_safetensors", [](const Executor& self, const std::filesystem::path& path) {
            return without_gil([&] { return unwrap(load_safetensors(self.device(), path)); });
        });
}

}  // namespace ingot::python
