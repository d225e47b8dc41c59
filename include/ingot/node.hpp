#pragma once

#include <ingot/compute_pipeline.hpp>
#include <ingot/dispatch.hpp>
#include <ingot/scheme_resources.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace ingot {

class Tensor;

/// One step of a scheme. A `Node` is a shared reference: a copy refers to the same node. Every call except `uses`,
/// `needs` and `keep` replaces what an earlier call set, and can be made at any time. The next submission is patched,
/// and submissions in flight do not change. Like its scheme, a node is for one thread at a time; it does not keep the
/// scheme alive.
///
/// A wrong value or buffer fails every `submit` until it is replaced. A call that makes no sense for the node, such as
/// a call that names a parameter which the node lacks, changes nothing and fails the next `submit` only.
///
/// A copy has the parameters "source", "source_offset", "destination", "destination_offset" and "size"; a fill or a
/// clear has "destination", "destination_offset", "size" and "pattern". A node that copies or clears texels has only
/// "source" and "destination".
class INGOT_API Node {
public:
    /// Gives a buffer or texture to a parameter that takes the resource or a handle to it. `access` replaces the access
    /// from reflection.
    Node& bind(std::string_view name, const Resource& resource, std::optional<Access> access = {});
    /// Binds the resource to the first such parameter, in declaration order, that has been given nothing yet.
    Node& bind(const Resource& resource, std::optional<Access> access = {});
    /// Binds a tensor as `Dispatch::bind` does. The node keeps the tensor alive, and follows a slice that moves.
    Node& bind(std::string_view name, const Tensor& tensor, std::optional<Access> access = {});
    /// Binds the source's buffer. The node keeps the source alive, and follows the source when it moves.
    template <std::derived_from<BufferSource> Source>
    Node& bind(std::string_view name, const std::shared_ptr<Source>& source, std::optional<Access> access = {}) {
        return bind_source(name, source, access);
    }
    Node& bind(std::string_view name, const Sampler& sampler);
    Node& bind(const Sampler& sampler);

    /// Sets a value or a broadcast, or one field of either.
    Node& set(std::string_view name, const Value& value);
    Node& set(std::string_view name, const SchemeParameter& parameter);
    Node& set(std::string_view name, const Iteration& iteration);

    /// Declares what a dispatch reaches through pointers or through handles that are not parameters, or what a native
    /// node or a host step touches. If a native node, or a dispatch that can reach memory in those ways, declares
    /// nothing, the node is ordered against all other work. Calls add up, until `clear_uses`.
    Node& uses(const Resource& resource, Access access = Access::read_write);
    Node& uses(ResourceSetHandle set, Access access = Access::read_write);
    Node& clear_uses();

    /// These set the dispatch's size, as the `Dispatch` calls do.
    Node& groups(std::uint32_t x, std::uint32_t y = 1, std::uint32_t z = 1);
    Node& threads(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1);
    Node& indirect(const Resource& counts, std::uint64_t offset = 0);
    Node& indirect_threads(const Resource& counts, std::uint64_t offset = 0, std::uint32_t axes = 1);

    /// Replaces a dispatch's pipeline. A binding or value stays if the new pipeline has a parameter of the same name.
    Node& pipeline(const ComputePipeline& pipeline);
    /// Replaces a batch's dispatches.
    Node& items(std::span<const Dispatch> dispatches);
    /// Makes `submit` refuse the node while a buffer or transient has fewer bytes than this. Calls add up.
    Node& needs(const Resource& buffer, std::uint64_t bytes);
    /// Keeps an object alive for as long as the node lasts, such as a buffer that only this node uses. Calls add up.
    Node& keep(std::shared_ptr<const void> object);

private:
    friend class Scheme;
    explicit Node(std::shared_ptr<detail::NodeState> state) : state_(std::move(state)) {}
    Node& bind_source(std::string_view name, const std::shared_ptr<const BufferSource>& source,
                      std::optional<Access> access);

    detail::Shared<detail::NodeState> state_;
};

}  // namespace ingot
