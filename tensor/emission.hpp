#pragma once

/// Turns a plan's steps into commands or nodes.

#include "tensor/plan.hpp"
#include "tensor/storage.hpp"

#include <memory>
#include <source_location>
#include <vector>

namespace ingot::tensor {

struct Call {
    std::string_view name;
    /// Without what depends on where the tensors are in memory.
    Problem problem;
    Scalars scalars;
    /// Null for a role that has no tensor.
    ByRole<const detail::TensorView*> tensors{};
    /// What the modes follow.
    std::vector<std::shared_ptr<detail::OffsetState>> lengths{};
    /// Keeps the tensors alive for as long as the call's nodes last.
    std::shared_ptr<const void> held{};
};

/// A step's pipeline, with the places of its buffers and arguments looked up once.
struct CompiledStep {
    CompiledStep(const ShaderCall& kernel, const ComputePipeline& own_pipeline);

    ComputePipeline pipeline;
    /// These two are in the order of the kernel's buffers and arguments. An offset counts bytes.
    std::vector<std::uint32_t> bindings;
    std::vector<std::uint32_t> offsets;
    /// The constant arguments are in place.
    std::vector<std::uint32_t> words;
};

struct CompiledPlan {
    Plan plan;
    /// For each step; none for a library call.
    std::vector<std::optional<CompiledStep>> steps;
};

void add_commands(const Call& call, const CompiledPlan& compiled, BufferHandle workspace, CommandList& list);
void add_nodes(const Call& call, const CompiledPlan& compiled, Scheme scheme, std::source_location where);

}  // namespace ingot::tensor
