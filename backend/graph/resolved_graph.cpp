#include "backend/graph/resolved_graph.hpp"

#include "commands/recording.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Each node has its own part of these.
constexpr std::array node_sections{Section::blocks, Section::payload, Section::reports, Section::scratch};

Held as_one(std::vector<Held>& held) {
    Held one = held.empty() ? nullptr : held.size() == 1 ? held.front() : std::make_shared<std::vector<Held>>(held);
    held.clear();
    return one;
}

/// Whether a driver's graph that has the first operations can be given the second.
bool have_one_shape(std::span<const driver::Operation> before, std::span<const driver::Operation> after,
                    bool same_memory) {
    return std::ranges::equal(before, after, [&](const driver::Operation& a, const driver::Operation& b) {
        return a.index() == b.index() && (!std::holds_alternative<driver::Native>(a) || (same_memory && a == b));
    });
}

/// A dispatch has its node's name, but a batch has a label of its own.
std::string name_in_graph(const Report& report, const NodeNames& names) {
    return report.name.starts_with(describe_dispatch(names[report.node], ""))
               ? report.name + names.details(report.node)
               : fmt::format("{} in {}", report.name, names.describe(report.node));
}

}  // namespace

ResolvedGraph::ResolvedGraph(std::shared_ptr<const NodeNames> names, bool timed, const ResolvedGraph* previous)
    : names_(std::move(names)),
      is_timed_(timed),
      previous_(previous != nullptr && previous->nodes_.size() == names_->size() ? previous : nullptr) {
    nodes_.reserve(names_->size());
    starts_.reserve(names_->size() + 1);
}

// Building

void ResolvedGraph::add(ResolvedNode& node) {
    Work& work = node.work;
    const std::size_t index = nodes_.size();
    if (previous_ != nullptr) {
        const auto lack = [](std::uint64_t room, std::uint64_t size) { return room - std::min(room, size); };
        work.add_arguments(lack(previous_->arguments_of(index).size(), work.arguments().size()));
        for (const Section section : node_sections) {
            work.reserve(section, lack(previous_->room(index, section), work.size(section)));
        }
    }
    for (Report& report : node.reports) {
        report.offset += joined_->size(Section::reports);
        reports_->push_back(std::move(report));
    }
    nodes_.push_back({static_cast<std::uint32_t>(joined_->operations().size()),
                      static_cast<std::uint32_t>(work.operations().size()), node.memory_hash, as_one(work.held)});
    work.forget_accesses();
    joined_->append(work);
    Starts& next = starts_.emplace_back(Starts{.arguments = joined_->arguments().size(), .reports = reports_->size()});
    for (const Section section : all_sections) {
        next.sections[section] = joined_->size(section);
    }
}

std::uint64_t ResolvedGraph::memory_size() const {
    std::uint64_t size = timestamp_bytes();
    for (const Section section : all_sections) {
        size += starts_.back().sections[section];
    }
    return size;
}

void ResolvedGraph::place(std::shared_ptr<Allocation> memory) {
    const std::unique_ptr<Work> joined = std::move(joined_);
    previous_ = nullptr;
    memory_ = std::move(memory);
    SectionPlaces places{};
    for (std::uint64_t offset = 0; const Section section : all_sections) {
        offsets_[section] = std::exchange(offset, offset + joined->size(section));
        places[section] = memory_->location() + offsets_[section];
    }
    joined->relocate(places);
    operations_.assign(joined->operations().begin(), joined->operations().end());
    arguments_.assign(joined->arguments().begin(), joined->arguments().end());
    labels_ = std::move(joined->labels);
    contents_.resize(offsets_[Section::reports]);
    for (const Section section : {Section::blocks, Section::payload}) {
        copy_bytes(joined->contents(section), contents_.data() + offsets_[section]);
    }
    print_header_.assign(joined->contents(Section::prints).begin(), joined->contents(Section::prints).end());
    if (!contents_.empty()) {
        uploads_[0] = contents_.size();
    }
}

void ResolvedGraph::arrange(std::vector<std::uint32_t> joins) {
    std::vector<driver::Operation> arranged;
    arranged.reserve(operations_.size() + joins.size() + (timestamp_bytes() / 8));
    const driver::Location stamps = memory_->location() + (memory_size() - timestamp_bytes());
    std::uint32_t stamp_count = 0;
    const auto stamp = [&] {
        if (is_timed_) {
            arranged.emplace_back(driver::Timestamp{stamps + (std::uint64_t{8} * stamp_count), stamp_count});
            ++stamp_count;
        }
    };
    std::uint32_t native_count = 0;
    auto join = joins.begin();
    for (std::uint32_t index = 0; index < nodes_.size(); ++index) {
        for (; join != joins.end() && *join == index; ++join) {
            arranged.emplace_back(driver::Barrier{});
        }
        stamp();
        const std::span own = operations_of(nodes_[index]);
        nodes_[index].first_operation = static_cast<std::uint32_t>(arranged.size());
        for (const driver::Operation& operation : own) {
            if (auto* native = std::get_if<driver::Native>(&arranged.emplace_back(operation))) {
                native->index = native_count++;
            }
        }
        stamp();
    }
    operations_ = std::move(arranged);
    joins_ = std::move(joins);
    // A node's launch is its last operation.
    const auto end_of = [&](std::uint32_t node) { return nodes_[node].first_operation + nodes_[node].operation_count; };
    conditionals_.clear();
    for (const auto& [node, decided_by, end] : conditional_nodes_) {
        conditionals_.push_back({end_of(node) - 1, end_of(decided_by) - 1, end_of(end - 1)});
    }
}

// Changing

std::span<const std::byte> ResolvedGraph::arguments_of(std::size_t index) const {
    return arguments().subspan(starts_[index].arguments, starts_[index + 1].arguments - starts_[index].arguments);
}

std::uint64_t ResolvedGraph::room(std::size_t index, Section section) const {
    return starts_[index + 1].sections[section] - starts_[index].sections[section];
}

bool ResolvedGraph::has_shape_of(const ResolvedGraph& other) const {
    return conditional_nodes_ == other.conditional_nodes_ &&
           std::ranges::equal(nodes_, other.nodes_, [&](const Node& own, const Node& theirs) {
               return have_one_shape(other.operations_of(theirs), operations_of(own),
                                     own.memory_hash == theirs.memory_hash);
           });
}

bool ResolvedGraph::has_natives_of(const ResolvedGraph& other) const {
    const auto is_native = [](std::span<const driver::Operation> own) {
        return !own.empty() && std::holds_alternative<driver::Native>(own[0]);
    };
    return std::ranges::equal(nodes_, other.nodes_, [&](const Node& own, const Node& theirs) {
        return (!is_native(operations_of(own)) && !is_native(other.operations_of(theirs))) ||
               have_one_shape(other.operations_of(theirs), operations_of(own), own.memory_hash == theirs.memory_hash);
    });
}

void ResolvedGraph::succeed(ResolvedGraph& old) {
    arrange(old.joins_);
    changed_ = std::move(old.changed_);
    outgoing_ = std::move(old.outgoing_);
    const std::uint32_t margin = is_timed_ ? 1 : 0;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
        const Node& node = nodes_[index];
        const bool is_same = node.memory_hash == old.nodes_[index].memory_hash && memory_ == old.memory_ &&
                             std::ranges::equal(arguments_of(index), old.arguments_of(index));
        for (std::uint32_t at = node.first_operation - margin;
             at < node.first_operation + node.operation_count + margin; ++at) {
            if (!std::holds_alternative<driver::Native>(operations_[at]) &&
                (!is_same || operations_[at] != old.operations_[at])) {
                changed_.push_back(at);
            }
        }
        if (node.referents != old.nodes_[index].referents) {
            outgoing_.push_back(old.nodes_[index].referents);
        }
    }
    if (memory_ == old.memory_ && contents_ == old.contents_) {
        uploads_ = std::move(old.uploads_);
    }
}

bool ResolvedGraph::fits(std::uint32_t index, const ResolvedNode& node) const {
    const Work& work = node.work;
    const auto has_room = [&](Section section) { return work.size(section) <= room(index, section); };
    return have_one_shape(operations_of(nodes_[index]), work.operations(),
                          node.memory_hash == nodes_[index].memory_hash) &&
           work.arguments().size() <= arguments_of(index).size() && std::ranges::all_of(node_sections, has_room) &&
           work.size(Section::prints) <= starts_.back().sections[Section::prints] &&
           node.reports.size() == starts_[index + 1].reports - starts_[index].reports;
}

bool ResolvedGraph::replace(std::uint32_t index, ResolvedNode& node) {
    if (!fits(index, node)) {
        return false;
    }
    Node& own = nodes_[index];
    if (own.operation_count == 0 || std::holds_alternative<driver::Native>(operations_[own.first_operation])) {
        return true;  // It is the same.
    }
    Work& work = node.work;
    const Starts& starts = starts_[index];
    SectionPlaces places{};
    for (const Section section : all_sections) {
        places[section] =
            memory_->location() + offsets_[section] + (section == Section::prints ? 0 : starts.sections[section]);
    }
    work.relocate(places);
    for (const Section section : {Section::blocks, Section::payload}) {
        store(offsets_[section] + starts.sections[section], work.contents(section));
    }
    replace_reports(index, node.reports);

    std::byte* arguments = arguments_.data() + starts.arguments;
    const bool is_same = std::exchange(own.memory_hash, node.memory_hash) == node.memory_hash &&
                         std::equal(work.arguments().begin(), work.arguments().end(), arguments);
    copy_bytes(work.arguments(), arguments);
    for (std::uint32_t at = own.first_operation; driver::Operation operation : work.operations()) {
        shift_arguments(operation, starts.arguments);
        if (std::exchange(operations_[at], operation) != operation || !is_same) {
            changed_.push_back(at);
        }
        ++at;
    }
    if (Held referents = as_one(work.held); referents != own.referents) {
        outgoing_.push_back(std::exchange(own.referents, std::move(referents)));
    }
    return true;
}

bool ResolvedGraph::is_one_launch(std::uint32_t index) const {
    const Node& own = nodes_[index];
    return own.operation_count == 1 && std::holds_alternative<driver::Launch>(operations_[own.first_operation]);
}

void ResolvedGraph::replace_values(std::uint32_t index, std::span<const ArgumentLayout::Value> values,
                                   std::span<const std::byte> words) {
    const std::uint32_t operation = nodes_[index].first_operation;
    std::byte* arguments = arguments_.data() + std::get<driver::Launch>(operations_[operation]).kernel.arguments;
    for (const ArgumentLayout::Value& value : values) {
        const std::span bytes = words.subspan(value.source_offset, value.size);
        if (!std::equal(bytes.begin(), bytes.end(), arguments + value.place.offset)) {
            copy_bytes(bytes, arguments + value.place.offset);
            if (changed_.empty() || changed_.back() != operation) {
                changed_.push_back(operation);
            }
        }
    }
}

void ResolvedGraph::store(std::uint64_t offset, std::span<const std::byte> bytes) {
    if (!std::equal(bytes.begin(), bytes.end(), contents_.data() + offset)) {
        copy_bytes(bytes, contents_.data() + offset);
        uploads_[offset] = std::max(uploads_[offset], offset + bytes.size());
    }
}

void ResolvedGraph::replace_reports(std::uint32_t index, std::vector<Report>& reports) {
    for (Report& report : reports) {
        report.offset += starts_[index].sections[Section::reports];
    }
    if (!std::equal(reports.begin(), reports.end(), reports_->data() + starts_[index].reports)) {
        if (!std::exchange(has_own_reports_, true)) {
            reports_ = std::make_shared<std::vector<Report>>(*reports_);
        }
        std::ranges::move(reports, reports_->data() + starts_[index].reports);
    }
}

// Running

std::vector<std::vector<std::uint32_t>> ResolvedGraph::dependencies(GraphEdges edges) const {
    std::vector<std::vector<std::uint32_t>> all(operations_.size());
    std::vector<std::uint32_t> last_operations;
    last_operations.reserve(edges.predecessors.size());
    auto join = joins_.begin();
    for (std::uint32_t at = 0, node = 0; std::vector<std::uint32_t> & predecessors : edges.predecessors) {
        for (std::uint32_t& earlier : predecessors) {
            earlier = last_operations[earlier];
        }
        const bool is_join = join != joins_.end() && *join == node;
        const std::uint32_t end = at + (is_join ? 1 : nodes_[node].operation_count + (is_timed_ ? 2 : 0));
        if (at != end) {  // An idle node has no accesses, and so no edges.
            all[at++] = std::move(predecessors);
        }
        for (; at < end; ++at) {
            all[at].push_back(at - 1);
        }
        last_operations.push_back(end - 1);
        is_join ? void(++join) : void(++node);
    }
    return all;
}

std::uint32_t ResolvedGraph::start_of(std::uint32_t node) const {
    return node == nodes_.size() ? static_cast<std::uint32_t>(operations_.size())
                                 : nodes_[node].first_operation - (is_timed_ ? 1 : 0);
}

std::uint32_t ResolvedGraph::node_of(std::uint32_t operation) const {
    return static_cast<std::uint32_t>(std::ranges::upper_bound(nodes_, operation, {}, &Node::first_operation) -
                                      nodes_.begin() - 1);
}

std::vector<Held> ResolvedGraph::referents() const {
    std::unordered_set<Held> distinct;
    for (const Node& node : nodes_) {
        distinct.insert(node.referents);
    }
    return {distinct.begin(), distinct.end()};
}

void ResolvedGraph::note_driver_is_current() {
    changed_.clear();
    outgoing_.clear();
}

void ResolvedGraph::note_submitted() {
    uploads_.clear();
    are_reports_clear_ = takes_reports();
}

bool ResolvedGraph::takes_reports() const {
    return !reports_->empty() && print_header_.empty() && report_bytes() <= CountKernels::most_taken_bytes;
}

void ResolvedGraph::add_prologue(Work& work) const {
    // One more copy costs as much as some thousands more bytes.
    constexpr std::uint64_t longest_gap = 16384;
    const OwnedLocation start{memory_->location()};
    for (auto upload = uploads_.begin(); upload != uploads_.end();) {
        const std::uint64_t begin = upload->first;
        std::uint64_t end = begin;
        for (; upload != uploads_.end() && upload->first <= end + longest_gap; ++upload) {
            end = std::max(end, upload->second);
        }
        work.write(start + begin, std::span(contents_).subspan(begin, end - begin));
    }
    work.fill(start + offsets_[Section::reports], are_reports_clear_ ? 0 : report_bytes(), 0);
    work.write(start + offsets_[Section::prints], print_header_);
    work.add_label(labels_);
}

void ResolvedGraph::add_epilogue(Work& work, const CountKernels& kernels, const ReportReader& reader,
                                 const BufferSpan* timestamps) {
    const OwnedLocation start{memory_->location()};
    if (timestamps != nullptr) {
        work.copy(start + (memory_size() - timestamp_bytes()), timestamps->start(), timestamp_bytes());
    }
    if (reports_->empty()) {
        return;
    }
    const std::uint64_t size = report_bytes();
    const OwnedLocation records = start + offsets_[Section::reports];
    const OwnedLocation on_host{work.reserve(Section::reports, size)};
    takes_reports() ? kernels.add_take_words(work, records, on_host, size) : work.copy(records, on_host, size);
    has_own_reports_ = false;
    work.verdict = [reader, reports = reports_, names = names_, address = records.at.address(),
                    has_prints = !print_header_.empty(),
                    prints = offsets_[Section::prints] - offsets_[Section::reports]](const SectionPlaces& places) {
        const driver::Location copy = places[Section::reports];
        return reader.read(*reports, {copy, has_prints ? copy + prints : driver::Location{}, address},
                           [&](const Report& report) { return name_in_graph(report, *names); });
    };
}

}  // namespace ingot
