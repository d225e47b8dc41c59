#pragma once

/// A scheme as the user built it. An `Unrolling` turns it into a graph.

#include "backend/graph/node_names.hpp"
#include "commands/dispatch_data.hpp"

#include <ingot/scheme.hpp>

#include <array>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <variant>
#include <vector>

namespace ingot {
struct DeviceParts;
class TransientMemory;
struct FusedNodes;
}  // namespace ingot

namespace ingot::detail {

class Unrolling;

/// For a resource that is neither a transient nor a side of a pair.
AnyHandle plain_handle_of(const Resource& resource);
/// These throw if it is of the other kind.
BufferHandle as_buffer(const AnyHandle& handle);
TextureHandle as_texture(const AnyHandle& handle);

/// Is equal for two `Resource`s that are the same.
using ResourceKey = std::tuple<std::size_t, const void*, std::array<std::uint32_t, 4>>;
ResourceKey key_of(const Resource& resource);

template <class Tag>
std::array<std::uint32_t, 4> fields_of(ObjectHandle<Tag> handle) {
    return {handle.backend, handle.device, handle.index, handle.generation};
}

/// A transient, or a view of one.
struct TransientState {
    /// For a view that does not fit, this is what it asks for.
    std::uint64_t size() const;
    /// Throws if it is a view that does not fit.
    void check() const;
    std::string name() const { return desc.name.empty() ? "transient" : desc.name; }

    /// A view's size can be `to_end`.
    TransientDesc desc;

    // The rest is for a view.

    /// It is never a view itself.
    std::shared_ptr<TransientState> whole{};
    std::uint64_t offset = 0;
    /// Where the views that it was made from end, in the whole transient.
    std::uint64_t limit = to_end;
    std::optional<std::uint64_t> fixed_size{};
};

inline const std::shared_ptr<TransientState>& whole_of(const std::shared_ptr<TransientState>& transient) {
    return transient->whole ? transient->whole : transient;
}

/// Null unless the resource is a transient.
inline const std::shared_ptr<TransientState>* transient_of(const Resource& resource) {
    return std::get_if<std::shared_ptr<TransientState>>(&source_of(resource));
}

struct PairState {
    Resource at(std::size_t which) const {
        return std::visit([](const auto& object) { return Resource(object); }, objects.at(which));
    }
    bool has_transient() const {
        return std::holds_alternative<Transient>(objects[0]) || std::holds_alternative<Transient>(objects[1]);
    }

    PairObjects objects;
    /// Which one is current after the submissions so far. It stays zero if there is a transient.
    std::size_t side = 0;
};

/// Whether the resource is a transient, or a side of a pair that has one.
inline bool may_be_transient(const Resource& resource) {
    const auto* side = std::get_if<PairSide>(&source_of(resource));
    return side != nullptr ? side->pair->has_transient() : transient_of(resource) != nullptr;
}

struct ParameterState {
    Value value;
    NodeParameters users;
};

/// One node's entry among the users of a `ParameterState` or a `BufferSource`, for as long as this lives.
template <class Used>
class Use {
public:
    Use(std::shared_ptr<Used> used, NodeParameters& users, NodeState& node, std::string_view name)
        : used_(std::move(used)), users_(users), entry_(users.emplace(users.end(), &node, name)) {}
    Use(const Use&) = delete;
    Use(Use&&) = delete;
    Use& operator=(const Use&) = delete;
    Use& operator=(Use&&) = delete;
    ~Use() { users_.erase(entry_); }

    const Used& get() const { return *used_; }

private:
    std::shared_ptr<Used> used_;
    NodeParameters& users_;
    NodeParameters::iterator entry_;
};

using ParameterUse = Use<ParameterState>;

struct SourceUse : Use<const BufferSource> {
    using Use::Use;

    /// What the source gave last.
    std::optional<Buffer> buffer;
    /// Set if it gave none.
    std::optional<Error> error;
};

/// Gives what a deposit or a withdrawal is bound to at the time, or throws.
using Locator = std::function<Resource()>;

struct DepositState {
    struct Part {
        std::uint64_t offset = 0;
        std::vector<std::byte> data;
    };

    /// The buffer that the next submission would fill. It throws if `target` can take no deposit.
    BufferHandle buffer() const;
    /// Throws unless these bytes will lie inside the buffer.
    void check_part(std::uint64_t offset, std::uint64_t size, const BufferDesc& buffer) const;
    bool has_data() const { return whole || !parts.empty(); }
    void forget_data() {
        whole.reset();
        parts.clear();
    }

    Device device;
    Locator target;
    /// What is not yet submitted: new contents, and then changes to them.
    std::optional<std::vector<std::byte>> whole;
    std::vector<Part> parts;
};

struct WithdrawalState {
    /// Sets `located`. A transient that is withdrawn lasts to the end, so the scheme is unrolled again if that differs.
    void locate(const Resource& resource);

    std::weak_ptr<SchemeState> scheme;
    Locator source;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    /// Set for a texture.
    std::optional<TextureRegion> region{};
    std::optional<GpuLength> length{};
    /// Set if `source` asks one.
    std::shared_ptr<const BufferSource> buffer_source{};
    /// What the source gave last.
    Resource located{BufferHandle{}};
};

struct SubmissionState {
    Device device;
    std::string scheme;
    TimelineValue value = 0;
    /// Each withdrawal's copy, until it is claimed.
    std::map<std::weak_ptr<WithdrawalState>, std::optional<WithdrawnCopy>, std::owner_less<>> copies;
    /// If it is timed.
    std::optional<Buffer> timestamps;
    std::shared_ptr<const NodeNames> names;
    std::shared_ptr<const FusedNodes> fusion;
    double timestamp_period = 1;
    std::uint32_t timestamp_bits = 64;
};

struct Bound {
    /// Throws if its source gave no buffer.
    const Resource& checked() const;

    Resource resource;
    std::optional<Access> access;
    /// Set if the resource comes from a `BufferSource`.
    std::shared_ptr<SourceUse> source{};
};

using Setting = std::variant<Bound, Sampler, Value, std::shared_ptr<ParameterUse>, std::weak_ptr<RepeatState>>;

enum class NodeKind { dispatch, batch, copy, fill, native, texels };

struct Threads {
    std::uint64_t x, y, z;
};

struct IndirectCounts {
    Resource buffer;
    /// Its own buffer is null.
    CountsBuffer counts;
};

/// What most nodes lack.
struct NodeExtras {
    /// What it declares, each once and in order, with where each stands.
    std::vector<std::pair<Resource, Access>> uses;
    std::map<ResourceKey, std::size_t> use_positions;
    std::vector<SetUse> sets;
    std::map<std::array<std::uint32_t, 4>, std::size_t> set_positions;
    std::vector<std::pair<Resource, std::uint64_t>> least_sizes;

    std::vector<Dispatch> items;
    /// A native node has one of these.
    std::shared_ptr<const NativeCallback> callback;
    std::shared_ptr<const HostStepCallback> step;
    /// A clear or copy of texels, but for its source and its destination.
    std::variant<command::TextureClear, command::TextureCopy, command::TexelCopy> texels;
};

struct NodeState {
    const Setting* find(std::string_view parameter) const;
    /// Null unless the GPU gives the node's size.
    const IndirectCounts* indirect_counts() const;
    const NodeExtras& extras() const;
    NodeExtras& edit_extras() { return *(own_extras ? own_extras : own_extras = std::make_unique<NodeExtras>()); }

    std::weak_ptr<SchemeState> scheme;
    NodeKind kind = NodeKind::dispatch;
    CallSite site;
    std::string name;
    std::optional<ComputePipeline> pipeline;
    /// The latest last, since a struct and its fields can both be set.
    std::vector<std::pair<std::string, Setting>> settings;
    std::variant<std::monostate, Groups, Threads, std::shared_ptr<const IndirectCounts>> size;
    std::unique_ptr<NodeExtras> own_extras;
    std::vector<std::shared_ptr<const void>> kept;
};

/// A node, a group, a swap or an included scheme.
using Step = std::variant<std::shared_ptr<NodeState>, std::shared_ptr<RepeatState>, std::shared_ptr<PairState>,
                          std::shared_ptr<SchemeState>>;

struct RepeatState {
    std::weak_ptr<SchemeState> scheme;
    std::uint32_t count = 0;
    /// Set if the GPU counts; `count` is then the maximum.
    std::optional<GpuCount> source{};
    /// Whether the source is a flag, which the GPU reads before each round.
    bool reads_each_round = false;
    CallSite site{};
    std::vector<Step> steps{};
};

/// A call that made no sense, with the node that it was made on, if any.
struct Mistake {
    Error error;
    /// It is only compared, since the node may be gone.
    const NodeState* node = nullptr;
    std::string node_name{};
    CallSite site{};
};

/// An edit that changed one value of a node, and nothing else.
struct ValueEdit {
    std::string parameter;
    Value value;
};

struct SchemeState {
    SchemeState(const Device& owner, const SchemeOptions& own_options);
    SchemeState(const SchemeState&) = delete;
    SchemeState(SchemeState&&) = delete;
    SchemeState& operator=(const SchemeState&) = delete;
    SchemeState& operator=(SchemeState&&) = delete;
    ~SchemeState();

    /// After a change to its steps. These two reach the schemes that include this one too.
    void invalidate();
    /// After a change to one node.
    void note_edit(const NodeState& node, const ValueEdit* only_value = nullptr);
    /// Keeps a mistake for the next submission.
    void refuse(const Error& error, const NodeState* node = nullptr);

    /// Calls `visit` with this scheme and each that it includes, once each.
    void for_each_part(const std::function<void(SchemeState&)>& visit);
    /// The same for each of their withdrawals that is still held.
    void for_each_withdrawal(const std::function<void(const std::shared_ptr<WithdrawalState>&)>& visit);
    /// Where new steps go.
    std::vector<Step>& open_steps() { return open_groups.empty() ? steps : open_groups.back()->steps; }
    void add(Step step);
    /// Throws a mistake of this scheme or of one that it includes, and if `submitting` forgets it. Sets `parts`.
    void begin_run(bool submitting);
    /// The unrolling for the pairs' current sides and the withdrawals' current sources, which may be a new one.
    Unrolling& current_unrolling();

    Device device;
    std::shared_ptr<DeviceParts> parts;
    SchemeOptions options;
    Context context;

    std::vector<Step> steps;
    /// The groups whose bodies are being built, the innermost last.
    std::vector<RepeatState*> open_groups;
    /// These two may have a scheme several times.
    std::vector<std::shared_ptr<SchemeState>> included;
    std::vector<std::weak_ptr<SchemeState>> includers;
    std::vector<std::shared_ptr<DepositState>> deposits;
    /// Nobody can claim one that the user has dropped.
    std::vector<std::weak_ptr<WithdrawalState>> withdrawals;
    std::optional<Mistake> mistake;
    /// Whether nothing has unrolled its steps since they last changed.
    bool is_invalidated = true;
    /// The last walk over schemes that has come by.
    std::uint64_t last_walk = 0;

    /// What its unrollings share.
    std::unique_ptr<TransientMemory> transient_memory;
    std::map<std::string, ComputePipeline> control_pipelines;
    /// The most recently used last.
    std::vector<std::unique_ptr<Unrolling>> unrollings;
    SchemeCounters counters;
};

}  // namespace ingot::detail
