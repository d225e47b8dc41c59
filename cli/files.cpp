#include "cli/files.hpp"

#include "cli/failure.hpp"
#include "support/pending_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void refuse(std::string_view action, const fs::path& path, int error = errno) {
    fail("cannot {} {}: {}", action, path.string(), std::generic_category().message(error));
}

bool write_all(std::FILE* file, std::span<const std::byte> bytes) {
    return (bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size()) &&
           std::fflush(file) == 0;
}

}  // namespace

Bytes read_file(const fs::path& path) {
    const File file(std::fopen(path.c_str(), "rb"));
    if (!file) {
        refuse("read", path);
    }
    std::error_code unknown;
    const std::uintmax_t expected = fs::file_size(path, unknown);
    // One byte more than the file, so that the first read finds its end.
    Bytes bytes(unknown ? 4096 : expected + 1);
    std::size_t size = 0;
    while ((size += std::fread(&bytes[size], 1, bytes.size() - size, file.get())) == bytes.size()) {
        bytes.resize(size * 2);
    }
    if (std::ferror(file.get()) != 0) {
        refuse("read", path);
    }
    bytes.resize(size);
    return bytes;
}

void save_file(const fs::path& path, std::span<const std::byte> contents) {
    os::PendingFile file(path);
    file.write(contents);
    file.commit();
}

void write_output(std::span<const std::byte> bytes) {
    if (!write_all(stdout, bytes)) {
        refuse("write to", "standard output");
    }
}

void write_output(std::string_view text) { write_output(std::as_bytes(std::span(text))); }

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

void report(std::string_view level, std::string_view message) noexcept {
    for (const std::string_view piece : std::initializer_list<std::string_view>{"ingot: ", level, ": ", message}) {
        write_all(stderr, std::as_bytes(std::span(piece)));
    }
    if (!message.ends_with('\n')) {
        static_cast<void>(std::fputc('\n', stderr));
    }
}

}  // namespace ingot::cli
