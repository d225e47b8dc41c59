#include "cli/files.hpp"

#include "cli/failure.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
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

bool is_stream(const fs::path& path) {
    std::error_code ignored;
    return fs::is_other(path, ignored);
}

/// A link is written through, not replaced.
fs::path behind_links(const fs::path& path) {
    std::error_code error;
    if (is_stream(path) || !fs::is_symlink(path, error)) {
        return path;
    }
    const fs::path target = fs::canonical(path, error);
    return error ? path.parent_path() / fs::read_symlink(path) : target;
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

NpyArray read_npy(const fs::path& path) {
    Bytes file = read_file(path);
    return about(path.string(), [&] { return unwrap(decode_npy(std::move(file))); });
}

void check_writable(const fs::path& path) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
        refuse("write", path, EISDIR);
    }
    if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) {
        refuse("write", path);
    }
    const fs::path folder = behind_links(path).parent_path() / ".";
    if (!is_stream(path) && access(folder.c_str(), W_OK) != 0) {
        refuse("write", path);
    }
}

PendingFile::PendingFile(const fs::path& path) : path_(behind_links(path)) {}

// Delegating makes the destructor run if the body throws.
PendingFile::PendingFile(const fs::path& path, std::span<const std::byte> contents) : PendingFile(path) {
    const bool stream = is_stream(path_);
    const fs::path name = stream ? path_ : path_.parent_path() / fmt::format(".ingot-{:08x}", std::random_device()());
    const File file(std::fopen(name.c_str(), stream ? "wb" : "wbx"));
    if (!file) {
        refuse("write", path);
    }
    if (!stream) {
        temporary_ = name;
        std::error_code ignored;
        if (const fs::file_status old = fs::status(path_, ignored); fs::exists(old)) {
            fs::permissions(temporary_, old.permissions(), ignored);
        }
    }
    if (!write_all(file.get(), contents) || (!stream && fsync(fileno(file.get())) != 0)) {
        refuse("write", path);
    }
}

PendingFile::~PendingFile() {
    if (!temporary_.empty()) {
        std::error_code ignored;
        fs::remove(temporary_, ignored);
    }
}

void PendingFile::commit() {
    if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) {
        refuse("write", path_);
    }
    temporary_.clear();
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
