#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace ingot::os {

/// New contents for a file, which keeps its old ones until `commit`. They have no name until then, where the file
/// system allows that, so a process that is killed leaves nothing. Every call throws `io_failed` with the reason.
class PendingFile {
public:
    enum class Use {
        /// It keeps its permissions, and is on the disk before it replaces anything. A link is followed, and a device
        /// or a pipe is written at once.
        data,
        /// It is private to the user, and may be lost in a power cut.
        cache,
    };

    explicit PendingFile(const std::filesystem::path& path, Use use = Use::data);
    PendingFile(const PendingFile&) = delete;
    PendingFile(PendingFile&&) = delete;
    PendingFile& operator=(const PendingFile&) = delete;
    PendingFile& operator=(PendingFile&&) = delete;
    ~PendingFile();

    /// Appends.
    void write(std::span<const std::byte> bytes);
    void commit();

    /// The file that `path` leads to, which need not exist. Two paths to one file give the same.
    static std::filesystem::path target_of(const std::filesystem::path& path);
    /// Throws if the file plainly cannot be written, so that this is known before any work is done.
    static void check_writable(const std::filesystem::path& path);

private:
    std::filesystem::path given_;
    std::filesystem::path target_;
    /// The name that the new contents have before they replace the target. Empty for a device or a pipe.
    std::filesystem::path temporary_;
    Use use_;
    int descriptor_ = -1;
    bool is_named_ = false;
};

}  // namespace ingot::os
