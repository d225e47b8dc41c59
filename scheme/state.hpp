#pragma once

/// A scheme as the user built it. `expansion` unrolls it, and a `Plan` is one unrolling with its graph.

#include "backend/retained_graph.hpp"

#include <ingot/scheme.hpp>

#include <array>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <variant>
#include <vector>

namespace ingot::detail {

/// What a `Resource` comes to.
using AnyHandle = std::variant<BufferHandle, TextureHandle>;

bool same_resource(const Resource& a, const Resource& b);

/// These throw if it is of the other kind.
BufferHandle as_buffer(const AnyHandle& handle);
TextureHandle as_texture(const AnyHandle& handle);

struct TransientState {
    TransientDesc desc;
};

struct PairState {
    AnyHandle at(std::size_t which) const {
        return std::visit([](const auto& object) -> AnyHandle { return object.handle(); }, objects.at(which));
    }

    std::array<std::variant<Buffer, Texture>, 2> objects;
    /// Which one is current after the submissions so far.
    std::size_t side = 0;
};

struct ParameterState {
    Value value;
    /// The nodes that are set to it, each with the name.
    std::list<std::pair<NodeState*, std::string>> users;
};

/// One node's entry among a parameter's users, for as long as this lives.
class ParameterUse {
public:
    ParameterUse(std::shared_ptr<ParameterState> parameter, NodeState& node, std::string_view name)
        : parameter_(std::move(parameter)), entry_(parameter_->users.emplace(parameter_->users.end(), &node, name)) {}
    ParameterUse(const ParameterUse&) = delete;
    ParameterUse(ParameterUse&&) = delete;
    ParameterUse& operator=(const ParameterUse&) = delete;
    ParameterUse& operator=(ParameterUse&&) = delete;
    ~ParameterUse() { parameter_->users.erase(entry_); }

    const Value& value() const { return parameter_->value; }

private:
    std::shared_ptr<ParameterState> parameter_;
    std::list<std::pair<NodeState*, std::string>>::iterator entry_;
};

/// Gives what a deposit or a withdrawal is bound to at the time, or throws. It is a function so that slices can move.
using Locator = std::function<Resource()>;

struct DepositState {
    struct Part {
        std::uint64_t offset = 0;
        std::vector<std::byte> data;
    };

    /// The buffer that the next submission would fill. It throws if `target` can take no deposit.
    BufferHandle buffer() const;

    Device device;
    Locator target;
    /// What is not yet submitted: new contents, and then changes to them.
    std::optional<std::vector<std::byte>> whole;
    std::vector<Part> parts;
};

struct WithdrawalState {
    void bind(Locator locator);

    std::weak_ptr<SchemeState> scheme;
    Locator source;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    /// Set for a texture.
    std::optional<TextureRegion> region{};
};

struct SubmissionState {
    Device device;
    std::string scheme;
    TimelineValue value = 0;
    /// Each withdrawal's copy, until it is claimed.
    std::vector<std::pair<std::weak_ptr<WithdrawalState>, std::optional<Buffer>>> copies;
    /// If it is timed.
    std::optional<Buffer> timestamps;
    std::shared_ptr<const std::vector<std::string>> names;
    double timestamp_period = 1;
    std::uint32_t timestamp_bits = 64;
};

struct Bound {
    Resource resource;
    std::optional<Access> access;
    /// Set for a tensor. It throws if the named parameter cannot take that, and keeps it alive.
    std::function<void(const Reflection&, std::string_view)> check{};
};

using Setting = std::variant<Bound, Sampler, Value, std::shared_ptr<ParameterUse>, std::weak_ptr<RepeatState>>;

enum class NodeKind { dispatch, batch, copy, fill, native, texels };

struct Threads {
    std::uint64_t x, y, z;
};

struct IndirectCounts {
    Resource buffer;
    std::uint64_t offset = 0;
};

struct NodeState {
    std::weak_ptr<SchemeState> scheme;
    NodeKind kind = NodeKind::dispatch;
    std::string name;
    std::optional<ComputePipeline> pipeline;
    /// The latest last, since a struct and its fields can both be set.
    std::vector<std::pair<std::string, Setting>> settings;
    std::vector<std::pair<Resource, Access>> uses;
    std::vector<SetUse> sets;
    std::variant<std::monostate, Groups, Threads, IndirectCounts> size;
    std::vector<Dispatch> items;
    std::shared_ptr<const NativeCallback> callback;
    /// What lives as long as the node.
    std::shared_ptr<const void> kept;
    /// Records a clear or copy of texels, from its source, if it has one, and its destination.
    std::function<void(CommandList&, const AnyHandle&, const AnyHandle&)> move_texels;

    static NodeState& of(const Node& node) { return *node.state_; }
    const Setting* find(std::string_view parameter) const;
    /// Does what `Node::bind` does.
    void bind(std::string_view parameter, Bound bound);
};

/// A node, a group, a swap or an included scheme.
using Step = std::variant<std::shared_ptr<NodeState>, std::shared_ptr<RepeatState>, std::shared_ptr<PairState>,
                          std::shared_ptr<SchemeState>>;

struct RepeatState {
    std::weak_ptr<SchemeState> scheme;
    std::uint32_t count = 0;
    /// Set if the GPU counts; `count` is then the maximum.
    std::optional<IndirectCounts> source;
    std::vector<Step> steps;
};

/// One round of a dispatch node.
struct Instance {
    std::uint32_t position = 0;
    Dispatch dispatch;
    bool is_gated = false;
    bool is_changed = false;
};

/// Which of a pair's buffers is current before a submission, and after it.
struct Sides {
    std::size_t start = 0;
    std::size_t now = 0;
};

/// A scheme unrolled into commands, for one choice of its pairs' current sides.
struct Expansion {
    GraphSource source;
    std::unordered_map<const NodeState*, std::vector<Instance>> instances;
    std::map<std::shared_ptr<PairState>, Sides> pairs;
    /// Each transient's memory, and the size that it had.
    std::map<std::shared_ptr<TransientState>, std::pair<BufferHandle, std::uint64_t>> transients;
    /// Views and stand-ins that the commands name.
    std::vector<Held> held;

    /// What a resource stands for at the point that the unrolling has reached.
    AnyHandle handle_of(const Resource& resource);
};

struct Plan {
    Plan(std::shared_ptr<DeviceCore> device, bool timed) : graph(std::move(device), timed) {}

    Expansion expansion;
    RetainedGraph graph;
    /// Whether the scheme has changed in more than the values of `changed`.
    bool is_stale = true;
    std::vector<Instance*> changed;
};

struct SchemeState {
    SchemeState(const Device& owner, const SchemeOptions& own_options);

    /// After a change that takes a new expansion. These two reach the schemes that include this one too.
    void invalidate();
    /// After a change of values or counts. `change` makes it in one instance, or says that it cannot.
    void patch(const NodeState& node, const std::function<bool(Instance&)>& change);
    /// Keeps a mistake for the next submission.
    void refuse(const Error& error);

    /// Calls `visit` with this scheme and each that it includes, once each.
    void for_each_part(const std::function<void(SchemeState&)>& visit);
    /// The same for each of their withdrawals that is still held.
    void for_each_withdrawal(const std::function<void(const std::shared_ptr<WithdrawalState>&)>& visit);
    /// Where new steps go.
    std::vector<Step>& open_steps() { return open_groups.empty() ? steps : open_groups.back()->steps; }
    void add(Step step);
    /// Throws a mistake of this scheme or of one that it includes, and if `submitting` forgets it. Sets `core`.
    void begin_run(bool submitting);

    static SchemeState& of(const Scheme& scheme) { return *scheme.state_; }

    Device device;
    std::shared_ptr<DeviceCore> core;
    SchemeOptions options;
    Context context;

    std::vector<Step> steps;
    /// The groups whose bodies are being built, the innermost last.
    std::vector<RepeatState*> open_groups;
    std::vector<std::shared_ptr<SchemeState>> included;
    std::vector<std::weak_ptr<SchemeState>> includers;
    std::vector<std::shared_ptr<DepositState>> deposits;
    /// Nobody can claim one that the user has dropped.
    std::vector<std::weak_ptr<WithdrawalState>> withdrawals;
    std::optional<Error> mistake;

    /// What its plans share: transients' memory, the counts of gated nodes, and the kernels that gate them.
    std::vector<Buffer> transient_memory;
    std::vector<Buffer> control_buffers;
    std::map<std::string, ComputePipeline> control_pipelines;
    /// The most recently used last.
    std::vector<std::unique_ptr<Plan>> plans;
    SchemeCounters counters;
};

}  // namespace ingot::detail
