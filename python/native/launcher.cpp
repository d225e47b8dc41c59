// The short way to call a kernel, which runs no Python. It takes only arrays that are on the device and fit exactly,
// numbers and vectors. Any other call, and so every mistake, goes to the kernel's `_call`.
#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"
#include "support/basics.hpp"

#include <ingot/number.hpp>
#include <ingot/tensor.hpp>

#include <algorithm>
#include <cstring>

namespace ingot::python {
namespace {

/// What one of a kernel's arguments must be.
struct Slot {
    nb::str name;
    /// A position in the reflection's parameters, unless the argument has several.
    std::optional<std::uint32_t> parameter;
    bool is_required = false;
    /// For a buffer: the dtype and the last extents of one of Ingot's arrays, and DLPack's type for plain numbers.
    nb::object dtype;
    Shape tail;
    std::optional<std::uint8_t> code;
    std::uint8_t bits = 0;
};

/// How many recordings this thread has open.
int& open_recordings() {
    thread_local int count = 0;
    return count;
}

nb::str interned(nb::str text) {
    PyObject* pointer = text.release().ptr();
    PyUnicode_InternInPlace(&pointer);
    return nb::steal<nb::str>(pointer);
}

template <class Extents>
bool ends_with(const Extents& shape, const Shape& tail) {
    return shape.size() >= tail.size() &&
           std::equal(tail.rbegin(), tail.rend(), shape.rbegin(), [](auto a, auto b) { return std::cmp_equal(a, b); });
}

/// The number of elements, if they are packed in row-major order.
std::optional<std::uint64_t> packed_count(const DLTensor& tensor) {
    std::int64_t count = 1;
    for (int axis = tensor.ndim; axis-- != 0; count *= tensor.shape[axis]) {
        if (tensor.strides != nullptr && tensor.shape[axis] != 1 && tensor.strides[axis] != count) {
            return std::nullopt;
        }
    }
    return static_cast<std::uint64_t>(count);
}

std::optional<std::int64_t> integer_of(PyObject* object) {
    int overflow = 1;
    const std::int64_t number =
        PyLong_CheckExact(object) || PyBool_Check(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : 0;
    return overflow == 0 ? std::optional(number) : std::nullopt;
}

bool store_value(const Reflection& reflection, const DataType& type, PyObject* object, std::byte* to) {
    if (type.kind == TypeKind::sequence && !type.is_column_major && PyTuple_CheckExact(object) &&
        PyTuple_Size(object) == type.count) {
        for (std::uint32_t i = 0; i < type.count; ++i, to += type.element_stride) {
            if (!store_value(reflection, reflection.types[type.element], PyTuple_GetItem(object, i), to)) {
                return false;
            }
        }
        return true;
    }
    const std::optional<std::int64_t> integer = integer_of(object);
    if (type.kind != TypeKind::scalar || (!integer && !PyFloat_CheckExact(object))) {
        return false;
    }
    const auto bits = detail::encode_number(integer ? detail::Number(*integer) : PyFloat_AsDouble(object), type.scalar);
    return bits && std::memcpy(to, &*bits, type.size) != nullptr;
}

std::optional<Groups> groups_of(PyObject* size, const std::array<std::uint32_t, 3>& each) {
    std::array<std::uint32_t, 3> counts{1, 1, 1};
    const bool is_tuple = PyTuple_CheckExact(size);
    const auto axes = static_cast<std::size_t>(is_tuple ? PyTuple_Size(size) : 1);
    for (std::size_t axis = 0; axis < axes; ++axis) {
        const auto count = integer_of(is_tuple ? PyTuple_GetItem(size, static_cast<Py_ssize_t>(axis)) : size);
        if (axis >= counts.size() || !count || *count < 0 || *count > UINT32_MAX) {
            return std::nullopt;
        }
        counts[axis] = static_cast<std::uint32_t>(divide_up(static_cast<std::uint64_t>(*count), each[axis]));
    }
    return axes != 0 ? std::optional(Groups{counts[0], counts[1], counts[2]}) : std::nullopt;
}

class Launcher {
public:
    Launcher(Executor executor, const ComputePipeline& pipeline, nb::object array_type)
        : executor_(std::move(executor)), pipeline_(pipeline), array_type_(std::move(array_type)) {}

    /// False after a reload, until `describe` is called again.
    bool is_current() const { return description_ && description_->reflection == &pipeline_.reflection(); }

    void describe(std::vector<Slot> slots, const nb::str& threads, const nb::str& groups) {
        std::vector<nb::str> names;
        std::ranges::transform(slots, std::back_inserter(names), [](const Slot& slot) { return interned(slot.name); });
        names.insert(names.end(), {interned(threads), interned(groups)});
        description_ =
            std::make_shared<Description>(Description{&pipeline_.reflection(), std::move(slots), std::move(names)});
    }

    /// False, with nothing done, if the call has to take the long way.
    bool launch(PyObject* positional, PyObject* named) const {
        if (open_recordings() != 0 || !is_current()) {
            return false;
        }
        const std::shared_ptr<const Description> own = description_;
        const Reflection& reflection = *own->reflection;
        std::vector<PyObject*> given(own->names.size());
        if (!own->sort(positional, named, given)) {
            return false;
        }
        PyObject* threads = given[given.size() - 2];
        PyObject* groups = given.back();
        const std::optional<Groups> size = (threads == nullptr) == (groups == nullptr) ? std::nullopt
                                           : threads != nullptr ? groups_of(threads, reflection.group_size)
                                                                : groups_of(groups, {1, 1, 1});
        Call call{std::vector<Binding>(reflection.binding_count), std::vector<std::uint32_t>(reflection.word_count)};
        call.buffers.reserve(reflection.binding_count);
        for (std::size_t i = 0; i < own->slots.size(); ++i) {
            if (given[i] == nullptr ? own->slots[i].is_required : !take(reflection, own->slots[i], given[i], call)) {
                return false;
            }
        }
        if (size) {
            submit(call, *size);
        }
        return size.has_value();
    }

private:
    struct Description {
        /// Puts each argument in the place of its name.
        bool sort(PyObject* positional, PyObject* named, std::vector<PyObject*>& given) const {
            const auto count = static_cast<std::size_t>(PyTuple_Size(positional));
            if (count > slots.size()) {
                return false;
            }
            for (std::size_t i = 0; i < count; ++i) {
                given[i] = PyTuple_GetItem(positional, static_cast<Py_ssize_t>(i));
            }
            PyObject* key = nullptr;
            PyObject* value = nullptr;
            for (Py_ssize_t position = 0; named != nullptr && PyDict_Next(named, &position, &key, &value) != 0;) {
                const auto name = std::ranges::find(names, key, [](const nb::str& each) { return each.ptr(); });
                if (name == names.end() ||
                    std::exchange(given[static_cast<std::size_t>(name - names.begin())], value) != nullptr) {
                    return false;
                }
            }
            return true;
        }

        const Reflection* reflection;
        std::vector<Slot> slots;
        /// Those of the slots, and then the keywords for threads and for groups.
        std::vector<nb::str> names;
    };

    struct Call {
        std::vector<Binding> bindings;
        std::vector<std::uint32_t> words;
        std::vector<Buffer> buffers{};
        /// Other libraries' arrays, which the call does not keep.
        std::vector<PyObject*> borrowed{};
    };

    bool take(const Reflection& reflection, const Slot& slot, PyObject* object, Call& call) const {
        if (!slot.parameter) {
            return false;
        }
        const Parameter& parameter = reflection.parameters[*slot.parameter];
        if (parameter.kind == ParameterKind::value) {
            auto* words = reinterpret_cast<std::byte*>(call.words.data() + parameter.index);
            return store_value(reflection, reflection.types[parameter.type], object, words);
        }
        const bool is_own = nb::handle(object).type().is(array_type_);
        std::optional<Buffer> buffer = parameter.kind != ParameterKind::buffer ? std::nullopt
                                       : is_own                                ? own_buffer(slot, object)
                                                                               : borrow_buffer(slot, object);
        if (buffer) {
            call.bindings[parameter.index] = call.buffers.emplace_back(*buffer).handle();
            is_own ? void() : call.borrowed.push_back(object);
        }
        return buffer.has_value();
    }

    static std::optional<Buffer> own_buffer(const Slot& slot, nb::handle array) {
        static const std::array names{PyUnicode_InternFromString("_tensor"), PyUnicode_InternFromString("_dtype"),
                                      PyUnicode_InternFromString("_is_read_only")};
        const nb::object held = nb::getattr(array, names[0]);
        const auto& tensor = nb::cast<const Tensor&>(held);
        if (!nb::getattr(array, names[1]).equal(slot.dtype) || !nb::getattr(array, names[2]).is(Py_False) ||
            !ends_with(tensor.shape(), slot.tail)) {
            return std::nullopt;
        }
        const Result<Buffer> buffer = tensor.buffer();
        return buffer ? std::optional(buffer.value()) : std::nullopt;
    }

    std::optional<Buffer> borrow_buffer(const Slot& slot, nb::handle array) const {
        constexpr std::size_t most_wrapped = 4096;
        Runtime& runtime = *executor_.runtime;
        const DLPackExchangeAPI* api = slot.code ? exchange_api_of(array.type()) : nullptr;
        DLTensor tensor{};
        if (api == nullptr || api->dltensor_from_py_object_no_sync == nullptr ||
            api->dltensor_from_py_object_no_sync(array.ptr(), &tensor) != 0) {
            PyErr_Clear();
            return std::nullopt;
        }
        const std::optional<std::uint64_t> count = packed_count(tensor);
        if (tensor.device.device_type != kDLCUDA || tensor.device.device_id != runtime.streams.ordinal() || !count ||
            tensor.dtype.code != *slot.code || tensor.dtype.bits != slot.bits || tensor.dtype.lanes != 1 ||
            !ends_with(std::span(tensor.shape, static_cast<std::size_t>(tensor.ndim)), slot.tail)) {
            return std::nullopt;
        }
        const std::pair<std::uint64_t, std::uint64_t> key(
            reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset, *count * (slot.bits / 8U));
        if (const auto known = runtime.wrapped.find(key); known != runtime.wrapped.end()) {
            return known->second;
        }
        if (runtime.wrapped.size() >= most_wrapped) {
            runtime.wrapped.clear();
        }
        const Result<Buffer> buffer = runtime.device.wrap_buffer({key.first, key.second});
        return buffer ? std::optional(runtime.wrapped.emplace(key, buffer.value()).first->second) : std::nullopt;
    }

    void submit(const Call& call, Groups groups) const {
        const Streams streams = executor_.runtime->streams.current();
        if (!call.borrowed.empty() && (streams->size() != 1 || streams->front().handle != default_stream)) {
            static const nb::handle note_use =
                nb::object(nb::module_::import_("ingot._streams").attr("note_use")).release();
            std::ranges::for_each(call.borrowed, [](PyObject* array) { note_use(nb::handle(array)); });
        }
        const Context& context = streams->front().context;
        unwrap(in_order(streams, context, [&] {
            thread_local CommandList list;
            list.reset();
            return context.submit(list.set_pipeline(pipeline_).bind(call.bindings, call.words).dispatch(groups));
        }));
    }

    Executor executor_;
    ComputePipeline pipeline_;
    nb::object array_type_;
    std::shared_ptr<const Description> description_;
};

PyObject* call_kernel(PyObject* self, PyObject* positional, PyObject* named) noexcept {
    try {
        if (nb::inst_ready(self) && nb::inst_ptr<Launcher>(self)->launch(positional, named)) {
            return nb::none().release().ptr();
        }
        return PyObject_Call(nb::getattr(self, "_call").ptr(), positional, named);
    } catch (...) {
        raise_current();
        return nullptr;
    }
}

}  // namespace

void bind_launcher(nb::module_& module) {
    nb::class_<Slot>(module, "Slot")
        .def(nb::init<nb::str, std::optional<std::uint32_t>, bool, nb::object, Shape, std::optional<std::uint8_t>,
                      std::uint8_t>(),
             nb::arg(), maybe, nb::arg(), maybe, nb::arg(), maybe, nb::arg());
    static const std::array<PyType_Slot, 2> slots{{{Py_tp_call, reinterpret_cast<void*>(call_kernel)}, {0, nullptr}}};
    nb::class_<Launcher>(module, "Launcher", nb::type_slots(slots.data()))
        .def(nb::init<Executor, const ComputePipeline&, nb::object>())
        .def("_is_current", &Launcher::is_current)
        .def("_describe", &Launcher::describe);
    module.def("count_recordings", [](int change) { open_recordings() += change; });
}

}  // namespace ingot::python
