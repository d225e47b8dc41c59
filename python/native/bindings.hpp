#pragma once

/// The parts of the private module `ingot._native`. It is a thin layer, and the package on top of it has the API.

#include "python/native/interpreter.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <span>

namespace ingot::python {

struct Executor;

/// An argument that can be `None`.
inline const auto maybe = nb::arg().none();

/// The bytes of a contiguous Python buffer, which can be used without the GIL while this object lives.
class HostBytes {
public:
    explicit HostBytes(nb::handle object, bool writes = false) {
        if (PyObject_GetBuffer(object.ptr(), &view_, writes ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0) {
            throw nb::python_error();
        }
    }
    HostBytes(const HostBytes&) = delete;
    HostBytes(HostBytes&&) = delete;
    HostBytes& operator=(const HostBytes&) = delete;
    HostBytes& operator=(HostBytes&&) = delete;
    ~HostBytes() { PyBuffer_Release(&view_); }

    std::span<std::byte> span() const {
        return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
    }

private:
    Py_buffer view_{};
};

inline std::span<const std::byte> bytes_of(const nb::bytes& bytes) {
    return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

/// An enumeration whose members are numbered from zero, and have these names.
template <class Enum>
void bind_enum(nb::module_& module, const char* name, std::initializer_list<const char*> members) {
    nb::enum_<Enum> bound(module, name);
    int number = 0;
    for (const char* member : members) {
        bound.value(member, static_cast<Enum>(number++));
    }
}

void bind_interpreter(nb::module_& module);
void bind_shaders(nb::module_& module);
void bind_device(nb::module_& module, nb::class_<Executor>& executor);
void bind_tensors(nb::module_& module, nb::class_<Executor>& executor);
void bind_exchange(nb::class_<Executor>& executor);
void bind_operations(nb::module_& module, nb::class_<Executor>& executor);
void bind_algorithms(nb::module_& module, nb::class_<Executor>& executor);
void bind_textures(nb::module_& module, nb::class_<Executor>& executor);
void bind_schemes(nb::module_& module, nb::class_<Executor>& executor);
void bind_dispatch(nb::module_& module, nb::class_<Executor>& executor);
void bind_launcher(nb::module_& module);

}  // namespace ingot::python
