#include "slang/cache.hpp"

#include "shaders/embedded.hpp"
#include "slang/soundness.hpp"
#include "slang/stored.hpp"
#include "support/basics.hpp"
#include "support/failure.hpp"
#include "support/log.hpp"
#include "support/os.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace ingot {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> entry_path(const CacheKey& key) {
    const std::string name = key.hash + ".shader";
    if (const auto folder = os::environment("INGOT_CACHE_DIR")) {
        return fs::path(*folder) / name;
    }
    const auto folder = os::user_cache_folder();
    return folder ? std::optional(*folder / "ingot" / name) : std::nullopt;
}

constexpr std::size_t largest_entry = 256 * mib;

std::uint64_t cap_bytes() {
    constexpr std::uint32_t usual = 512;
    const auto setting = os::environment("INGOT_CACHE_MAX_MIB");
    const auto size = setting ? parse_exactly<std::uint32_t>(*setting) : usual;
    static std::atomic_flag warned;
    if (!size && !warned.test_and_set()) {
        log(LogLevel::warning, fmt::format("INGOT_CACHE_MAX_MIB is no whole number; {} is used", usual));
    }
    return size.value_or(usual) * mib;
}

/// Removes entries, and what killed processes left of them, until at most `most` bytes remain. Other files stay.
void evict(const fs::path& folder, std::uint64_t most) {
    std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> entries;
    std::error_code failed;
    for (fs::directory_iterator each(folder, failed); !failed && each != fs::directory_iterator();
         each.increment(failed)) {
        const std::string name = each->path().filename().string();
        std::error_code gone;
        const std::uint64_t size = each->file_size(gone);
        if (!gone && name.find_first_not_of("0123456789abcdef") == 32 && name.substr(32).starts_with(".shader")) {
            entries.emplace_back(each->last_write_time(gone), size, each->path());
        }
    }
    std::ranges::sort(entries, std::greater());
    std::uint64_t total = 0;
    for (const auto& [time, size, path] : entries) {
        total += size;
        if (total > most) {
            fs::remove(path, failed);
        }
    }
}

/// An entry's first line. It ties the bytes after it to their key, and to the version that wrote them.
std::string header(const CacheKey& key, std::string_view body) {
    return fmt::format("ingot shader {} {} {}\n", compiler_revision(), key.hash, hash_of(body));
}

}  // namespace

std::optional<CompiledShader> load_cached(const CacheKey& key, const fs::path& folder, Dependencies& dependencies) {
    const auto path = entry_path(key);
    if (!path || !os::is_private_file(*path)) {
        return std::nullopt;
    }
    CompileOutcome entry;
    const auto is_current = guarded([&] {
        const std::string file = os::read_file(*path, largest_entry);
        const std::string_view body = std::string_view(file).substr(file.find('\n') + 1);
        if (!file.starts_with(header(key, body))) {
            return false;
        }
        entry = stored::read_outcome(body);
        check_soundness(entry.shader);
        return std::ranges::all_of(entry.dependencies,
                                   [&](const auto& each) { return hash_of_file(folder / each.first) == each.second; });
    });
    if (!is_current || !is_current.value()) {
        return std::nullopt;
    }
    dependencies.insert(entry.dependencies.begin(), entry.dependencies.end());
    entry.shader.from_cache = true;
    std::error_code ignored;
    fs::last_write_time(*path, fs::file_time_type::clock::now(), ignored);
    return std::move(entry.shader);
}

void store_cached(const CacheKey& key, const CompileOutcome& outcome) {
    const auto path = entry_path(key);
    if (!path) {
        return;
    }
    const std::string body = stored::bytes_of(outcome);
    const auto saved = guarded([&] { os::replace_private_file(*path, header(key, body) + body); });
    // A process looks at its first store, and then each time that it has added an eighth of the cap.
    static std::atomic<std::uint64_t> added{UINT64_MAX / 2};
    added += body.size();
    if (const std::uint64_t cap = cap_bytes(); added > cap / 8) {
        added = 0;
        evict(path->parent_path(), cap - (cap / 8));
    }
    static std::atomic_flag warned;
    if (!saved && !warned.test_and_set()) {
        log(LogLevel::warning, "shaders are not being cached: " + saved.error().message);
    }
}

}  // namespace ingot
