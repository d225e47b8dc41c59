#pragma once

/// Tensors to and from other programs: as .npy and .safetensors files, and through DLPack. The DLPack types come
/// from your own <dlpack/dlpack.h>.

#include <ingot/tensor.hpp>

#include <filesystem>
#include <map>
#include <string>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace ingot {

/// These four refuse a type that the other side lacks; NumPy has no bf16.
INGOT_API Result<Tensor> from_npy(const Place& place, const NpyArray& array, const std::string& name = {});
INGOT_API Result<NpyArray> to_npy(const Tensor& tensor);
/// Takes a file in either order and either endianness, and gives a contiguous tensor.
INGOT_API Result<Tensor> load_npy(const Place& place, const std::filesystem::path& path);
/// Replaces the file in one step, so a save that fails or is interrupted leaves the old file.
INGOT_API Result<void> save_npy(const Tensor& tensor, const std::filesystem::path& path,
                                const NpyOptions& options = {});

/// Loads all the tensors of a .safetensors file, of the shards that a .safetensors.index.json names, or of a folder
/// that has one such index or else one such file. Every header is checked before any data is read. The data goes to
/// `place` in small pieces, so that the host holds none of it for long.
INGOT_API Result<std::map<std::string, Tensor>> load_safetensors(const Place& place, const std::filesystem::path& path);

/// Shares the memory of a tensor on the host or on CUDA, until the consumer calls the deleter.
///
/// `consumer` is the consumer's stream, from `Device::wrap_context`, which must last until the deleter is called. The
/// stream waits for the work that uses the tensor, and the storage outlasts the work that the stream has when the
/// deleter is called. Without a consumer the host waits instead, and the consumer must finish before it lets go.
INGOT_API Result<DLManagedTensorVersioned*> to_dlpack(const Tensor& tensor,
                                                      const std::optional<Context>& consumer = {});
/// For consumers from before DLPack 1.0.
INGOT_API Result<DLManagedTensor*> to_legacy_dlpack(const Tensor& tensor, const std::optional<Context>& consumer = {});

/// Shares a producer's memory, which must be in `place`. Ingot's work on the tensor follows the work that the stream of
/// `producer` has now; without a producer, the memory must have no unfinished work.
///
/// On success, Ingot calls the deleter once the last view has gone and submitted work is done. On an error the caller
/// still owns `managed`, unless `managed` has another major version, in which case Ingot calls the deleter, as DLPack
/// requires.
INGOT_API Result<Tensor> from_dlpack(const Place& place, DLManagedTensorVersioned* managed,
                                     const std::optional<Context>& producer = {});
INGOT_API Result<Tensor> from_dlpack(const Place& place, DLManagedTensor* managed,
                                     const std::optional<Context>& producer = {});

}  // namespace ingot
