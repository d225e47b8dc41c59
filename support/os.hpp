#pragma once

/// All that is specific to the operating system.

#include <ingot/sharing.hpp>

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::os {

/// A shared library. It is never unloaded: drivers and compilers keep threads and exit handlers.
class Library {
public:
    /// Throws `unavailable` with the loader's reason.
    explicit Library(const std::filesystem::path& name);

    /// Throws `unavailable` if the library lacks it.
    template <class Function>
    Function* get(const char* name) const {
        return reinterpret_cast<Function*>(address(name));
    }

private:
    void* address(const char* name) const;

    std::string name_;
    void* handle_;
};

inline constexpr const char* cuda_driver_library = "libcuda.so.1";
inline constexpr const char* vulkan_loader_library = "libvulkan.so.1";

/// The folder of the binary that holds this code.
std::filesystem::path own_folder();

/// Finds a compiler's library without loading it. `variable` names the file and then is the only place looked at;
/// otherwise the first of `names` in Ingot's own folder, `folders` or the system's library folders is taken.
/// Throws `unavailable` with the places looked at.
std::filesystem::path find_library(const char* variable, std::span<const std::string> names,
                                   std::vector<std::filesystem::path> folders);

/// Where a CUDA toolkit may be installed.
std::vector<std::filesystem::path> cuda_toolkit_roots();

/// Changes whenever the file is replaced.
std::string file_identity(const std::filesystem::path& path);

/// A second descriptor of the same file, which programs that this one starts do not get.
SystemHandle duplicate(const SystemHandle& handle);

/// The same for all descriptors of one file.
std::uint64_t file_number(const SystemHandle& handle);

int process_id();
/// Is higher in a forked child than in its parent, and costs no system call.
std::uint32_t fork_depth();
bool is_main_thread();

/// Unset and empty are the same.
std::optional<std::string> environment(const char* name);

/// The user's folder for caches, if there is one.
std::optional<std::filesystem::path> user_cache_folder();

/// Throws `io_failed` with the system's reason, or `limit_exceeded` as soon as there is more than `most`.
std::string read_file(const std::filesystem::path& path, std::size_t most = SIZE_MAX);
/// The same, for a limit that depends on how the file starts.
std::string read_file(const std::filesystem::path& path, const std::function<std::size_t(std::string_view)>& most_for);

/// Whether it is a regular file of this user's that nobody else can write.
bool is_private_file(const std::filesystem::path& path);

/// Replaces a file in one step, so that readers see all or nothing. It and any new folder are private to the user.
void replace_private_file(const std::filesystem::path& path, std::string_view contents);

/// A new private folder for temporary files, if one can be made.
std::optional<std::filesystem::path> make_temporary_folder();

}  // namespace ingot::os
