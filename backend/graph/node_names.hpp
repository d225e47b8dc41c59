#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <vector>

namespace ingot {

/// A line of the user's program. It stays good if the library that holds that line is unloaded.
class CallSite {
public:
    CallSite() = default;
    explicit CallSite(const std::source_location& where);

    /// "main.cpp:42", or nothing if the place is not known.
    std::string text() const;

private:
    std::uint32_t file_ = 0;
    std::uint32_t line_ = 0;
};

/// What errors, timings and drawings call the nodes of a logical graph.
class NodeNames {
public:
    /// Only the user's nodes are counted among those of one name.
    enum class Kind : std::uint8_t {
        users,
        continued,  ///< It comes from the same user's node as the last node of this name.
        ingots,
    };

    void add(std::string name, CallSite site, Kind kind) { entries_.push_back({std::move(name), site, kind}); }
    void shrink_to_fit() { entries_.shrink_to_fit(); }
    std::size_t size() const { return entries_.size(); }
    const std::string& operator[](std::size_t index) const { return entries_[index].name; }

    // These two take a pass over the names, so they are for errors.

    /// " (number 7 of 30 with this name, added at main.cpp:42)", with as much of that as there is to say.
    std::string details(std::size_t index) const;
    /// `node "blur"`, and the details.
    std::string describe(std::size_t index) const;

private:
    struct Entry {
        std::string name;
        CallSite site;
        Kind kind;
    };

    std::vector<Entry> entries_;
};

}  // namespace ingot
