// Reading an array from a file, a pipe or an archive.
#include "support/failure.hpp"
#include "tensor/npy.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace ingot {

Result<NpyArray> read_npy(const NpyReader& reader) {
    return guarded([&] {
        if (!reader) {
            fail(ErrorCode::invalid_argument, "the reader is empty");
        }
        return read_npy_from(reader, 0);
    });
}

Result<NpyArray> read_npy(const std::filesystem::path& path) {
    return guarded([&] {
        const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
        const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
        int error = file ? 0 : errno;
        const auto read = [&](std::span<std::byte> bytes) -> std::size_t {
            const std::size_t got = error == 0 ? std::fread(bytes.data(), 1, bytes.size(), file.get()) : 0;
            error = error == 0 && std::ferror(file.get()) != 0 ? errno : error;
            return got;
        };
        std::error_code unknown;
        const std::uintmax_t size = std::filesystem::file_size(path, unknown);
        Result<NpyArray> array = guarded([&] { return read_npy_from(read, unknown ? 0 : size); });
        if (error != 0) {
            fail(ErrorCode::io_failed, "cannot read {}: {}", path.string(), std::generic_category().message(error));
        }
        return explained([&] { return unwrap(std::move(array)); }, [&] { return path.string(); });
    });
}

}  // namespace ingot
