#include "support/pending_file.hpp"

#include "support/failure.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

namespace ingot::os {
namespace {

namespace fs = std::filesystem;

// The command has this file too, but not the library's `fail`.
void check(bool succeeded, const fs::path& path, int error = 0) {
    if (!succeeded) {
        const std::string reason = std::generic_category().message(error != 0 ? error : errno);
        throw Failure({ErrorCode::io_failed, fmt::format("cannot write \"{}\": {}", path.string(), reason)});
    }
}

bool is_stream(const fs::path& path) {
    std::error_code ignored;
    return fs::is_other(path, ignored);
}

}  // namespace

fs::path PendingFile::target_of(const fs::path& path) {
    constexpr int most_links = 40;
    std::error_code error;
    fs::path target = fs::absolute(path, error);
    // A link may lead to a file that is yet to be made.
    for (int links = 0; links < most_links && !is_stream(target) && fs::is_symlink(target, error); ++links) {
        target = target.parent_path() / fs::read_symlink(target, error);
    }
    const fs::path plain = is_stream(target) ? target : fs::weakly_canonical(target, error);
    return plain.empty() ? target : plain;
}

void PendingFile::check_writable(const fs::path& path) {
    std::error_code ignored;
    check(!fs::is_directory(path, ignored), path, EISDIR);
    check(access(path.c_str(), W_OK) == 0 || errno == ENOENT, path);
    const fs::path folder = target_of(path).parent_path();
    check(is_stream(path) || access(folder.c_str(), W_OK) == 0, path);
}

// NOLINTBEGIN(cppcoreguidelines-pro-type-vararg): `open` takes its mode that way.
PendingFile::PendingFile(const fs::path& path, Use use)
    : given_(path), target_(use == Use::data ? target_of(path) : fs::absolute(path)), use_(use) {
    if (use == Use::data) {
        check_writable(path);
    }
    if (use == Use::data && is_stream(target_)) {
        descriptor_ = open(target_.c_str(), O_WRONLY | O_CLOEXEC);
        check(descriptor_ >= 0, given_);
        return;
    }
    const fs::path folder = target_.parent_path();
    const std::string start = use == Use::data ? ".ingot" : target_.filename().string();
    temporary_ = folder / fmt::format("{}-{:08x}", start, std::random_device()());
    const mode_t mode = use == Use::data ? DEFFILEMODE : S_IRUSR | S_IWUSR;
    descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor_ < 0) {  // NFS, for one, has no files without a name.
        descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        check(descriptor_ >= 0, given_);
        is_named_ = true;
    }
    if (struct stat old{}; use == Use::data && stat(target_.c_str(), &old) == 0) {
        fchmod(descriptor_, old.st_mode & ACCESSPERMS);
    }
}
// NOLINTEND(cppcoreguidelines-pro-type-vararg)

PendingFile::~PendingFile() {
    close(descriptor_);
    if (is_named_) {
        unlink(temporary_.c_str());
    }
}

void PendingFile::write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
        check(written >= 0 || errno == EINTR, given_);
        bytes = bytes.subspan(written > 0 ? static_cast<std::size_t>(written) : 0);
    }
    check(temporary_.empty() || use_ == Use::cache || fdatasync(descriptor_) == 0, given_);
}

void PendingFile::commit() {
    if (temporary_.empty()) {
        return;
    }
    const std::string own = fmt::format("/proc/self/fd/{}", descriptor_);
    check(is_named_ || linkat(AT_FDCWD, own.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0, given_);
    is_named_ = true;
    check(rename(temporary_.c_str(), target_.c_str()) == 0, given_);
    is_named_ = false;
}

}  // namespace ingot::os
