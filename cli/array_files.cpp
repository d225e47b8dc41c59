#include "cli/array_files.hpp"

#include "cli/failure.hpp"
#include "support/basics.hpp"
#include "support/text.hpp"

#include <minizip/unzip.h>

#include <array>
#include <memory>

namespace ingot::cli {
namespace {

NpyArray only_member(const std::filesystem::path& path) {
    const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(path.c_str()), unzClose);
    unz_global_info64 all{};
    if (!archive || unzGetGlobalInfo64(archive.get(), &all) != UNZ_OK) {
        fail("it cannot be read as a .npz file, which is a ZIP archive{}",
             std::filesystem::exists(path) ? "" : ": there is no such file");
    }
    if (all.number_entry != 1) {
        fail("it holds {} arrays; save the one to use by itself", all.number_entry);
    }
    bool is_damaged = unzOpenCurrentFile(archive.get()) != UNZ_OK;
    const auto read = [&](std::span<std::byte> bytes) {
        const auto wanted = static_cast<unsigned>(std::min<std::size_t>(bytes.size(), mib));
        const int got = is_damaged ? -1 : unzReadCurrentFile(archive.get(), bytes.data(), wanted);
        is_damaged = got < 0;
        return static_cast<std::size_t>(std::max(got, 0));
    };
    Result<NpyArray> array = read_npy(read);
    // The checksum covers the whole member, and damage to the header can shorten the array. So what follows the array
    // is unpacked and dropped, unless there is far more of it than the archive's size would explain.
    std::error_code unknown;
    const std::uintmax_t packed = std::filesystem::file_size(path, unknown);
    std::array<std::byte, 64 * kib> piece{};
    std::uint64_t pieces_left = ((16 * mib) + (unknown ? 0 : 4 * packed)) / piece.size();
    while (pieces_left != 0 && read(piece) != 0) {
        --pieces_left;
    }
    if (is_damaged || unzCloseCurrentFile(archive.get()) != UNZ_OK) {
        fail("it is damaged: its array cannot be unpacked, or does not match its checksum");
    }
    return unwrap(std::move(array));
}

}  // namespace

NpyArray read_array(const std::filesystem::path& path) {
    if (lower_case(path.extension().string()) == ".npz") {
        return about(path.string(), [&] { return only_member(path); });
    }
    return unwrap(read_npy(path));
}

}  // namespace ingot::cli
