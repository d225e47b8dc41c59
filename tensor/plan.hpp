#pragma once

/// How a device does a problem: kernels and library calls, in order, over the call's tensors and one workspace.
/// Planning is arithmetic on shapes; it touches no device except to ask its library for a matmul.

#include "tensor/problem.hpp"
#include "tensor/shader_call.hpp"

#include <ingot/driver.hpp>

#include <functional>
#include <optional>
#include <variant>
#include <vector>

namespace ingot::tensor {

/// It applies the call's alpha and beta.
struct LibraryCall {
    driver::MatmulDesc desc;
    /// The result, A and B.
    std::array<Operand, 3> operands{};
    /// These are set once the plan is chosen.
    std::shared_ptr<const driver::Matmul> matmul{};
    std::uint64_t workspace_start = 0;
};

using Step = std::variant<ShaderCall, LibraryCall>;

struct Plan {
    std::vector<Step> steps;
    std::uint64_t workspace = 0;
    /// In microseconds on the GPU that the rates below are from. It only ranks plans.
    double cost = 0;

    /// Room in the workspace.
    Operand temporary(DType type, std::int64_t count);
    /// Whether that would keep it within the problem's limit.
    bool has_room(const Problem& problem, DType type, std::int64_t count) const;
    /// Makes a reduction write `parts` partial results, one after the other in the workspace, and returns the
    /// reduction of those. `kept` has all the modes of its result.
    Problem split(Problem& first, std::int64_t parts, std::initializer_list<Modes*> kept);
    /// Adds a step that is bound by the bytes that it moves or by its arithmetic.
    void add(Step step, double bytes, double arithmetic_time = 0);
};

/// An H100's, in a microsecond.
inline constexpr double bytes_rate = 2.6e6;
inline constexpr double f32_flops_rate = 51e6;
inline constexpr double launch_time = 2.5;

/// The bytes of all the problem's operands.
double bytes_moved(const Problem& problem);

/// What planning needs to know of a device.
struct Target {
    Limits limits;
    Capabilities capabilities;
    /// A GPU wants the innermost loop unrolled; a CPU's compiler takes seconds over that.
    bool is_gpu = true;
    /// Whether a thread's loops must stay under 65,535 rounds in all. Long sums are then split whatever room there is.
    bool ends_long_loops = false;
    /// Whether `PipelineOptions::resident_groups` has an effect.
    bool takes_resident_groups = false;
    std::function<Result<std::shared_ptr<const driver::Matmul>>(const driver::MatmulDesc&)> create_matmul;
};

Plan make_plan(const Problem& problem, const Target& target);

// Each of these adds the steps of one kind of problem.

void plan_elementwise(Plan& plan, Problem problem, const Target& target);
void plan_indexed(Plan& plan, Problem problem, const Target& target);
/// Also takes a contraction, and sums its products one by one. `scales` is for a contraction's last step.
void plan_reduction(Plan& plan, Problem problem, bool scales, const Target& target);
void plan_normalization(Plan& plan, Problem problem, const Target& target);
Plan plan_contraction(const Problem& problem, const Target& target);

/// Whether one kernel can multiply contiguous rows of this length by a vector.
bool has_matvec(const Limits& limits, const Capabilities& capabilities, std::uint64_t length);
/// A's rows, the result and every vector must be contiguous, and C must have A's strides and type.
void plan_matvec(Plan& plan, const Problem& problem, const Target& target);

/// A contraction's modes: those of A and the result, of B and the result, of A and B, and of all three.
struct Contraction {
    explicit Contraction(const Problem& own_problem);

    /// Makes A what B was, and the rows what the columns were.
    void swap_inputs();
    Modes kept() const { return joined(joined(rows, columns), batch); }
    Modes all() const { return joined(kept(), inner); }
    /// The group that has an operand's fastest mode.
    const Modes* fastest_group(Role role) const;
    double bytes_of(Role role) const;
    double flops() const;
    /// Gives an operand the strides of a temporary of `type` whose modes run through the groups in this order, and
    /// returns the copy from the old to the new. The groups are this object's own. The first is padded to a multiple of
    /// `pitch`.
    Problem repack(Plan& plan, Role role, DType type, std::initializer_list<Modes*> groups, std::int64_t pitch = 1);

    Problem problem;
    Modes rows;
    Modes columns;
    Modes inner;
    Modes batch;
};

void plan_tiles(Plan& plan, Contraction work, const Target& target);
/// None unless the device's matrix cores take the operands, and the product is worth them.
std::optional<Plan> plan_cores(Contraction work, const Target& target);

}  // namespace ingot::tensor
