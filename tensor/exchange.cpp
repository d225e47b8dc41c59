// Tensors as .npy arrays and as DLPack.
#include <ingot/tensor_exchange.hpp>

#include "support/failure.hpp"
#include "support/pending_file.hpp"
#include "tensor/npy.hpp"
#include "tensor/storage.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <numeric>

namespace ingot {
namespace {

using detail::TensorStorage;
using detail::TensorView;

struct ForeignType {
    DType type;
    /// NumPy's letter, or none.
    char kind;
    DLDataTypeCode code;
};

constexpr std::array<ForeignType, 9> foreign_types{{{DType::f32, 'f', kDLFloat},
                                                    {DType::f64, 'f', kDLFloat},
                                                    {DType::f16, 'f', kDLFloat},
                                                    {DType::bf16, 0, kDLBfloat},
                                                    {DType::i32, 'i', kDLInt},
                                                    {DType::i64, 'i', kDLInt},
                                                    {DType::u32, 'u', kDLUInt},
                                                    {DType::u8, 'u', kDLUInt},
                                                    {DType::boolean, 'b', kDLBool}}};

const ForeignType& foreign(DType type) { return *std::ranges::find(foreign_types, type, &ForeignType::type); }

template <class Matches>
std::optional<DType> find_type(const Matches& matches) {
    const auto found = std::ranges::find_if(foreign_types, matches);
    return found != foreign_types.end() ? std::optional(found->type) : std::nullopt;
}

DLDevice dlpack_device(const Place& place) {
    if (place.is_host()) {
        return {kDLCPU, 0};
    }
    const int ordinal = place.device() != nullptr ? unwrap(place.device()->native()).cuda_device : -1;
    if (ordinal < 0) {
        fail(ErrorCode::unsupported, "DLPack shares memory on the host and on CUDA, but not on {}; go through to()",
             place.name());
    }
    return {kDLCUDA, ordinal};
}

/// Puts a stand-in for another library's use of the storage on that library's stream. The stream then follows the
/// earlier work on the storage, and later work and the storage's release follow the stream.
Result<TimelineValue> stand_in(const TensorStorage& storage, const Context& stream) {
    const BufferUse use{storage.buffer(), Access::read_write};
    return stream.submit(CommandList().native([](const NativeRecording&) { return Result<void>(); },
                                              {.label = "DLPack", .buffers = {&use, 1}}));
}

/// What a consumer is given. It holds the tensor until its deleter is called.
template <class Managed>
struct Export {
    explicit Export(const Tensor& shared)
        : tensor(shared), shape(shared.shape().begin(), shared.shape().end()), strides(shared.strides()) {}

    Tensor tensor;
    std::vector<std::int64_t> shape;
    Strides strides;
    std::optional<Context> consumer;
    Managed managed{};
};

template <class Managed>
Managed* export_tensor(const Tensor& tensor, const std::optional<Context>& consumer) {
    const TensorStorage& storage = *TensorView::of(tensor).storage;
    const DLDevice device = dlpack_device(tensor.place());
    TensorView::of(tensor).check_start_is_known();
    auto given = std::make_unique<Export<Managed>>(tensor);
    if (storage.is_on_device()) {
        if (consumer) {
            unwrap(stand_in(storage, *consumer));
        } else {
            unwrap(storage.buffer().wait());
        }
        unwrap(storage.buffer().native());
        given->consumer = consumer;
    }
    Managed& managed = given->managed;
    const std::size_t size = size_of(tensor.dtype());
    // Consumers are known to ignore byte_offset.
    const std::uintptr_t address = tensor.count() == 0 ? 0 : storage.address() + (tensor.offset() * size);
    managed.dl_tensor = {
        reinterpret_cast<void*>(address),
        device,
        static_cast<std::int32_t>(tensor.rank()),
        {static_cast<std::uint8_t>(foreign(tensor.dtype()).code), static_cast<std::uint8_t>(8 * size), 1},
        given->shape.data(),
        given->strides.data(),
        0};
    if constexpr (requires { managed.version; }) {
        managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
        managed.flags = storage.is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
    } else {
        storage.check_writable();
    }
    managed.deleter = [](Managed* own) {
        const std::unique_ptr<Export<Managed>> done(static_cast<Export<Managed>*>(own->manager_ctx));
        if (done->consumer) {
            static_cast<void>(
                guarded([&] { return stand_in(*TensorView::of(done->tensor).storage, *done->consumer); }));
        }
    };
    managed.manager_ctx = given.release();
    return &managed;
}

/// Gives a producer's memory back as it is destroyed.
struct Imported {
    Imported() = default;
    Imported(const Imported&) = delete;
    Imported(Imported&&) = delete;
    Imported& operator=(const Imported&) = delete;
    Imported& operator=(Imported&&) = delete;
    ~Imported() {
        if (release) {
            release();
        }
    }

    /// Set once the import cannot fail any more.
    std::function<void()> release;
};

detail::TensorLayout layout_of(const DLTensor& from) {
    if (from.ndim < 0 || (from.ndim > 0 && from.shape == nullptr)) {
        fail(ErrorCode::invalid_argument, "it has {} axes{}", from.ndim, from.ndim < 0 ? "" : " and no shape");
    }
    const std::span extents(from.shape, static_cast<std::size_t>(from.ndim));
    if (std::ranges::any_of(extents, [](std::int64_t extent) { return extent < 0; })) {
        fail(ErrorCode::invalid_argument, "one of its extents is negative");
    }
    return tensor::layout_of(
        {extents.begin(), extents.end()},
        {.strides = from.strides != nullptr ? Strides(from.strides, from.strides + from.ndim) : Strides()});
}

Tensor import_tensor(const Place& place, const DLTensor& from, bool is_read_only,
                     const std::optional<Context>& producer, std::function<void()> release) {
    const DLDevice own = dlpack_device(place);
    if (const bool is_pinned = place.is_host() && from.device.device_type == kDLCUDAHost;
        !is_pinned && (own.device_type != from.device.device_type || own.device_id != from.device.device_id)) {
        fail(ErrorCode::wrong_device, "it is on DLPack's device {} of type {}, but {} is device {} of type {}",
             from.device.device_id, static_cast<int>(from.device.device_type), place.name(), own.device_id,
             static_cast<int>(own.device_type));
    }
    const std::optional<DType> type = find_type([&](const ForeignType& each) {
        return each.code == from.dtype.code && 8 * size_of(each.type) == from.dtype.bits && from.dtype.lanes == 1;
    });
    if (!type) {
        fail(ErrorCode::type_mismatch, "no tensor has its type: code {}, with {} lanes of {} bits", from.dtype.code,
             from.dtype.lanes, from.dtype.bits);
    }
    detail::TensorLayout layout = layout_of(from);
    const auto [first, end] = layout.span();
    const std::size_t size = size_of(*type);
    layout.origin = -first;
    const std::uintptr_t address =
        reinterpret_cast<std::uintptr_t>(from.data) + from.byte_offset - (static_cast<std::size_t>(-first) * size);
    if (from.data == nullptr && first != end) {
        fail(ErrorCode::invalid_argument, "its data is null");
    }
    if (address % size != 0) {
        fail(ErrorCode::misaligned, "its data does not start at a multiple of {} bytes, as {} needs", size,
             to_string(*type));
    }
    const std::uint64_t bytes = static_cast<std::uint64_t>(end - first) * size;
    const auto memory = std::make_shared<Imported>();
    TensorStorage::Memory held = detail::HostBytes(memory, reinterpret_cast<std::byte*>(address));
    if (const Device* device = place.device()) {
        held = unwrap(device->wrap_buffer(
            {address, bytes}, {.kind = is_read_only ? BufferKind::broadcast : BufferKind::scattered}, memory));
    }
    const auto storage = std::make_shared<TensorStorage>(place, *type, held, bytes, "from_dlpack", "");
    storage->is_read_only = is_read_only;
    Tensor tensor = TensorView::make(storage, layout);
    if (producer && storage->is_on_device()) {
        unwrap(stand_in(*storage, *producer));
    }
    memory->release = std::move(release);
    return tensor;
}

template <class Managed>
Result<Tensor> import_managed(const Place& place, Managed* managed, const std::optional<Context>& producer) {
    const auto body = [&] {
        if (managed == nullptr) {
            fail(ErrorCode::invalid_argument, "it is null");
        }
        bool is_read_only = false;
        const auto release = [managed] {
            if (managed->deleter != nullptr) {
                managed->deleter(managed);
            }
        };
        if constexpr (requires { managed->version; }) {
            if (const std::uint32_t major = managed->version.major; major != DLPACK_MAJOR_VERSION) {
                release();
                fail(ErrorCode::unsupported, "it is of version {}, not {}", major, DLPACK_MAJOR_VERSION);
            }
            is_read_only = (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
        }
        return import_tensor(place, managed->dl_tensor, is_read_only, producer, release);
    };
    return guarded([&] { return explained(body, [] { return "the DLPack tensor"; }); });
}

}  // namespace

Result<Tensor> from_npy(const Place& place, const NpyArray& array, const std::string& name) {
    return guarded([&] {
        const std::optional<DType> type = find_type([&](const ForeignType& each) {
            return !array.dtype.is_record && array.dtype.scalars.size() == 1 &&
                   array.dtype.scalars[0].kind == each.kind && array.dtype.item_size == size_of(each.type);
        });
        if (!type) {
            fail(ErrorCode::type_mismatch,
                 "no tensor has dtype {}; use float16, float32, float64, int32, int64, uint32, uint8 or bool",
                 array.dtype.descr);
        }
        return unwrap(Tensor::from_bytes(place, *type, array.data, array.shape, {.name = name}));
    });
}

Result<NpyArray> to_npy(const Tensor& tensor) {
    return guarded([&] {
        const char kind = foreign(tensor.dtype()).kind;
        const std::size_t size = size_of(tensor.dtype());
        if (kind == 0) {
            fail(ErrorCode::type_mismatch, "{} holds bf16, which NumPy lacks; cast it to f32",
                 TensorView::of(tensor).storage->describe());
        }
        NpyArray array{unwrap(parse_npy_type(fmt::format("'{}{}{}'", size == 1 ? '|' : '<', kind, size))),
                       tensor.shape(), std::vector<std::byte>(tensor.count() * size)};
        if (tensor.is_contiguous()) {
            // This leaves no second copy with the tensor.
            TensorView::of(tensor).storage->read(tensor.offset() * size, array.data);
        } else {
            unwrap(tensor.read_bytes(array.data));
        }
        return array;
    });
}

Result<Tensor> load_npy(const Place& place, const std::filesystem::path& path) {
    return guarded([&] {
        const NpyArray array = unwrap(read_npy(path));
        return explained([&] { return unwrap(from_npy(place, array, path.filename().string())); },
                         [&] { return path.string(); });
    });
}

Result<void> save_npy(const Tensor& tensor, const std::filesystem::path& path, const NpyOptions& options) {
    return guarded([&] {
        os::PendingFile file(path);
        // Fortran order is the C order of the reversed axes.
        Axes axes(tensor.rank());
        std::iota(axes.rbegin(), axes.rend(), 0);
        NpyArray array = unwrap(to_npy(options.fortran_order ? unwrap(tensor.permute(axes)) : tensor));
        array.shape = tensor.shape();
        file.write(start_npy(array, options));
        file.write(array.data);
        file.commit();
    });
}

Result<DLManagedTensorVersioned*> to_dlpack(const Tensor& tensor, const std::optional<Context>& consumer) {
    return guarded([&] { return export_tensor<DLManagedTensorVersioned>(tensor, consumer); });
}

Result<DLManagedTensor*> to_legacy_dlpack(const Tensor& tensor, const std::optional<Context>& consumer) {
    return guarded([&] { return export_tensor<DLManagedTensor>(tensor, consumer); });
}

Result<Tensor> from_dlpack(const Place& place, DLManagedTensorVersioned* managed,
                           const std::optional<Context>& producer) {
    return import_managed(place, managed, producer);
}

Result<Tensor> from_dlpack(const Place& place, DLManagedTensor* managed, const std::optional<Context>& producer) {
    return import_managed(place, managed, producer);
}

}  // namespace ingot
