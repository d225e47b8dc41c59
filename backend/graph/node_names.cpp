#include "backend/graph/node_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace ingot {
namespace {

/// The numbers of the source files that have added nodes.
struct SourceFileTable {
    std::mutex mutex;
    std::map<std::string, std::uint32_t, std::less<>> numbers;
};

/// Never destroyed: a scheme may be submitted during the exit.
SourceFileTable& source_file_table() {
    static auto* const table = new SourceFileTable;
    return *table;
}

}  // namespace

CallSite::CallSite(const std::source_location& where) : line_(where.line()) {
    auto& [mutex, numbers] = source_file_table();
    const std::string_view name = where.file_name();
    const std::scoped_lock lock(mutex);
    const auto known = numbers.find(name);
    file_ = (known != numbers.end() ? known : numbers.emplace(name, numbers.size()).first)->second;
}

std::string CallSite::text() const {
    if (line_ == 0) {
        return {};
    }
    auto& [mutex, numbers] = source_file_table();
    const std::scoped_lock lock(mutex);
    const auto file = std::ranges::find(numbers, file_, [](const auto& each) { return each.second; });
    return fmt::format("{}:{}", file->first, line_);
}

std::string NodeNames::details(std::size_t index) const {
    const Entry& own = entries_[index];
    std::size_t number = 0;
    std::size_t count = 0;
    for (const Entry& entry : entries_) {
        count += entry.kind == Kind::users && entry.name == own.name ? 1U : 0U;
        number = &entry == &own ? count : number;
    }
    std::string text;
    if (count > 1 && own.kind != Kind::ingots) {
        text = fmt::format("number {} of {} with this name", number, count);
    }
    if (const std::string site = own.site.text(); !site.empty()) {
        text += fmt::format("{}added at {}", text.empty() ? "" : ", ", site);
    }
    return text.empty() ? text : " (" + text + ")";
}

std::string NodeNames::describe(std::size_t index) const {
    return fmt::format("node \"{}\"{}", entries_[index].name, details(index));
}

}  // namespace ingot
