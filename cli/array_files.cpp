#include "cli/array_files.hpp"

#include "cli/failure.hpp"
#include "cli/files.hpp"
#include "support/text.hpp"

#include <minizip/unzip.h>

#include <array>
#include <memory>

namespace ingot::cli {
namespace {

/// Memory grows with the data that is really there, whatever size the archive claims.
Bytes only_member(const std::filesystem::path& path) {
    const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(path.c_str()), unzClose);
    unz_global_info64 all{};
    if (!archive || unzGetGlobalInfo64(archive.get(), &all) != UNZ_OK) {
        fail("it cannot be read as a .npz file, which is a ZIP archive{}",
             std::filesystem::exists(path) ? "" : ": there is no such file");
    }
    if (all.number_entry != 1) {
        fail("it holds {} arrays; save the one to use by itself", all.number_entry);
    }
    Bytes bytes;
    std::array<std::byte, 65536> piece{};
    int got = unzOpenCurrentFile(archive.get());
    while (got >= 0 && (got = unzReadCurrentFile(archive.get(), piece.data(), piece.size())) > 0) {
        bytes.insert(bytes.end(), piece.begin(), piece.begin() + got);
    }
    if (got < 0 || unzCloseCurrentFile(archive.get()) != UNZ_OK) {
        fail("it is damaged: its array cannot be unpacked, or does not match its checksum");
    }
    return bytes;
}

}  // namespace

NpyArray read_array(const std::filesystem::path& path) {
    const bool is_archive = lower_case(path.extension().string()) == ".npz";
    Bytes file = is_archive ? about(path.string(), [&] { return only_member(path); }) : read_file(path);
    return about(path.string(), [&] { return unwrap(decode_npy(std::move(file))); });
}

}  // namespace ingot::cli
