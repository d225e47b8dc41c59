#include "support/os.hpp"

#include "support/failure.hpp"
#include "support/pending_file.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <system_error>

namespace ingot::os {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_io(std::string_view verb, const fs::path& path, int error = errno) {
    fail(ErrorCode::io_failed, "cannot {} \"{}\": {}", verb, path.string(), std::generic_category().message(error));
}

void make_private_folders(const fs::path& folder) {
    std::error_code ignored;
    if (folder.empty() || fs::is_directory(folder, ignored)) {
        return;
    }
    make_private_folders(folder.parent_path());
    if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
        fail_io("create", folder);
    }
}

}  // namespace

fs::path own_folder() {
    Dl_info info{};
    if (dladdr(reinterpret_cast<void*>(&own_folder), &info) == 0 || info.dli_fname == nullptr) {
        return {};
    }
    std::error_code ignored;
    return fs::canonical(info.dli_fname, ignored).parent_path();
}

Library::Library(const fs::path& name)
    : name_(name.string()), handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
    if (handle_ == nullptr) {
        fail(ErrorCode::unavailable, "cannot load {}", dlerror());
    }
}

void* Library::address(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) {
        fail(ErrorCode::unavailable, "{} has no {}; it is too old", name_, name);
    }
    return address;
}

fs::path find_library(const char* variable, std::span<const std::string> names, std::vector<fs::path> folders) {
    std::error_code ignored;
    if (const auto chosen = environment(variable)) {
        if (!fs::is_regular_file(*chosen, ignored)) {
            fail(ErrorCode::unavailable, "{} names \"{}\", which is not a file", variable, *chosen);
        }
        return fs::absolute(*chosen);
    }
    const auto listed_in = [](const char* name) {
        std::vector<fs::path> listed;
        std::istringstream text(environment(name).value_or(""));
        for (std::string folder; std::getline(text, folder, ':');) {
            listed.emplace_back(folder);
        }
        return listed;
    };
    const std::vector<fs::path> preferred = listed_in("INGOT_LIBRARY_PATH");
    folders.insert(folders.begin(), preferred.begin(), preferred.end());
    folders.insert(folders.begin(), own_folder() / "ingot");
    std::ranges::copy(listed_in("LD_LIBRARY_PATH"), std::back_inserter(folders));
    folders.insert(folders.end(), {"/usr/local/lib", "/usr/lib/" INGOT_LIBRARY_ARCHITECTURE, "/usr/lib64", "/usr/lib"});
    std::erase(folders, fs::path{});

    std::string tried;
    for (const fs::path& folder : folders) {
        for (const std::string& name : names) {
            if (fs::is_regular_file(folder / name, ignored)) {
                return fs::absolute(folder / name);
            }
        }
        tried += (tried.empty() ? "" : ", ") + folder.string();
    }
    fail(ErrorCode::unavailable, "cannot find {} in {}; set {} to its path", names.front(), tried, variable);
}

std::vector<fs::path> cuda_toolkit_roots() {
    std::vector<fs::path> roots;
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
        if (const auto root = environment(variable)) {
            roots.emplace_back(*root);
        }
    }
    roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda"});
    return roots;
}

std::string file_identity(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        fail_io("read", path);
    }
    return fmt::format("{} {} {}", path.filename().string(), status.st_size, status.st_mtim.tv_sec);
}

SystemHandle duplicate(const SystemHandle& handle) {
    SystemHandle copy(fcntl(handle.get(), F_DUPFD_CLOEXEC, 0));
    if (copy.get() < 0) {
        fail(ErrorCode::invalid_argument, "file descriptor {} cannot be used: {}", handle.get(),
             std::generic_category().message(errno));
    }
    return copy;
}

std::uint64_t file_number(const SystemHandle& handle) {
    struct stat status{};
    return fstat(handle.get(), &status) == 0 ? status.st_ino : 0;
}

int process_id() { return getpid(); }

std::uint32_t fork_depth() {
    static std::uint32_t depth = 0;
    [[maybe_unused]] static const int watches = pthread_atfork(nullptr, nullptr, [] { ++depth; });
    return depth;
}

bool is_main_thread() { return gettid() == getpid(); }

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<fs::path> user_cache_folder() {
    if (const auto folder = environment("XDG_CACHE_HOME")) {
        return *folder;
    }
    if (const auto home = environment("HOME")) {
        return fs::path(*home) / ".cache";
    }
    return std::nullopt;
}

bool is_private_file(const fs::path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string read_file(const fs::path& path, std::size_t most) {
    return read_file(path, [most](std::string_view /*start*/) { return most; });
}

std::string read_file(const fs::path& path, const std::function<std::size_t(std::string_view)>& most_for) {
    const File file(std::fopen(path.c_str(), "rbe"));
    struct stat status{};
    if (!file || fstat(fileno(file.get()), &status) != 0) {
        fail_io("read", path);
    }
    const auto known_size = static_cast<std::size_t>(status.st_size);
    std::string contents;
    for (std::size_t piece = 4096; std::feof(file.get()) == 0;) {
        const std::size_t start = contents.size();
        contents.resize(start + piece);
        contents.resize(start + std::fread(&contents[start], 1, piece, file.get()));
        if (std::ferror(file.get()) != 0) {
            fail_io("read", path);
        }
        if (const std::size_t most = most_for(contents); std::max(contents.size(), known_size) > most) {
            fail(ErrorCode::limit_exceeded, "{} is larger than the limit of {} bytes", path.string(), most);
        }
        piece = known_size >= contents.size() ? known_size - contents.size() + 1 : 16384;
    }
    return contents;
}

void replace_private_file(const fs::path& path, std::string_view contents) {
    make_private_folders(path.parent_path());
    PendingFile file(path, PendingFile::Use::cache);
    file.write(std::as_bytes(std::span(contents)));
    file.commit();
}

std::optional<fs::path> make_temporary_folder() {
    std::string name = environment("TMPDIR").value_or("/tmp") + "/ingot-XXXXXX";
    return mkdtemp(name.data()) != nullptr ? std::optional<fs::path>(name) : std::nullopt;
}

}  // namespace ingot::os

ingot::SystemHandle::~SystemHandle() {
    if (descriptor_ >= 0) {
        close(descriptor_);
    }
}
