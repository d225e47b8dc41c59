#include "slang/cuda/generator.hpp"

#include "shaders/embedded.hpp"
#include "slang/cuda/function.hpp"
#include "slang/cuda/wait.hpp"
#include "slang/ir/layout.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot::cuda_code {
namespace {

constexpr std::uint64_t most_groupshared_bytes = 48 * kib;
constexpr std::uint64_t most_local_bytes = 256 * kib;

constexpr std::string_view body_parameters =
    "const IngotArguments& arguments, uint3 group, uint3 groups, bool looping, u32 link";

/// In the order of `Header`.
constexpr std::array header_names{"narrow_floats", "combiners", "waves", "matrices", "texels", "textures", "cubes"};

std::string header(std::string_view name) {
    return std::string(embedded_shader(fmt::format("cuda/{}.cuh", name)).value_or(""));
}

/// Nothing of the text can end the literal.
std::string string_literal(std::string_view text) {
    std::string quoted = "\"";
    for (const char each : text) {
        quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(each));
    }
    return quoted + '"';
}

class Generator {
public:
    Generator(const ir::Module& module, const ArgumentLayout& layout, std::array<std::uint32_t, 3> group_size)
        : module_(module),
          layout_(layout),
          size_(group_size),
          threads_(std::uint64_t{size_[0]} * size_[1] * size_[2]),
          uses_(find_uses(module)) {}

    std::string run(const std::string& symbol, std::uint32_t resident_groups) {
        write_function(module_.entry);
        write_body();
        std::string source = header("base");
        for (const Header needed : code_.headers) {
            source += header(header_names.at(static_cast<std::size_t>(needed)));
        }
        // Every multiprocessor holds 16 groups and 1,024 threads.
        const std::uint64_t resident =
            std::min<std::uint64_t>({resident_groups, 16, 1024 / std::max<std::uint64_t>(threads_, 1)});
        source +=
            fmt::format("\n#define INGOT_BOUNDS INGOT_THREADS{}\n", resident != 0 ? fmt::format(", {}", resident) : "");
        return fmt::format(
            "{}\nstruct alignas(16) IngotArguments {{ u32 words[{}]; }};\n{}{}\n"
            "#define INGOT_NAME {}\n#define INGOT_THREADS {}\n#define INGOT_COOPERATES {}\n{}{}",
            source, layout_.blocks[0].size / 4, code_.definitions, functions_, symbol, threads_, cooperates_,
            is_short() ? fmt::format("#define INGOT_BARE_NAME {}_bare\n", symbol) : "", header("launch"));
    }

private:
    /// Whether a thread is done so soon that a few more instructions would show, and a second copy compiles quickly.
    bool is_short() const {
        constexpr std::size_t most_operations = 300;
        std::size_t operations = 0;
        module_.for_each([&](const ir::Instruction& operation) {
            operations += operation.op == spv::OpLoopMerge ? most_operations : 1;
        });
        return operations < most_operations;
    }

    std::vector<std::string> builtin(Value variable) const {
        const auto each_axis = [&](const auto& along) {
            return std::vector<std::string>{along('x', size_[0]), along('y', size_[1]), along('z', size_[2])};
        };
        std::vector<std::string> thread = each_axis(
            [](char axis, std::uint32_t size) { return size == 1 ? "0U" : fmt::format("threadIdx.{}", axis); });
        const std::string index =
            fmt::format("({} + {} * ({} + {} * {}))", thread[0], size_[0], thread[1], size_[1], thread[2]);
        const auto mask = [](const char* lanes) { return std::vector<std::string>{lanes, "0", "0", "0"}; };
        switch (variable->decoration(spv::DecorationBuiltIn).value_or(spv::BuiltInMax)) {
            case spv::BuiltInLocalInvocationId: return thread;
            case spv::BuiltInLocalInvocationIndex: return {index};
            case spv::BuiltInWorkgroupId: return {"group.x", "group.y", "group.z"};
            case spv::BuiltInNumWorkgroups: return {"groups.x", "groups.y", "groups.z"};
            case spv::BuiltInGlobalInvocationId:
                return each_axis([&](char axis, std::uint32_t size) {
                    return fmt::format("group.{} * {} + {}", axis, size, thread[static_cast<std::size_t>(axis - 'x')]);
                });
            case spv::BuiltInSubgroupSize: return {"32"};
            case spv::BuiltInNumSubgroups: return {std::to_string(divide_up(threads_, 32))};
            case spv::BuiltInSubgroupId: return {index + " / 32"};
            case spv::BuiltInSubgroupLocalInvocationId: return {"ingot_lane()"};
            case spv::BuiltInSubgroupEqMask: return mask("1U << ingot_lane()");
            case spv::BuiltInSubgroupGeMask: return mask("~0U << ingot_lane()");
            case spv::BuiltInSubgroupGtMask: return mask("~1U << ingot_lane()");
            case spv::BuiltInSubgroupLeMask: return mask("~(~1U << ingot_lane())");
            case spv::BuiltInSubgroupLtMask: return mask("~(~0U << ingot_lane())");
            default:
                ir::refuse(uses_.at(variable)[0]->location,
                           fmt::format("on CUDA, the system value {} is not available",
                                       spv::BuiltInToString(static_cast<spv::BuiltIn>(
                                           variable->decoration(spv::DecorationBuiltIn).value_or(0)))));
        }
    }

    bool is_only_read(Value pointer, Value store) const {
        const auto users = uses_.find(pointer);
        return users == uses_.end() || std::ranges::all_of(users->second, [&](Value user) {
                   return user == store || user->op == spv::OpLoad ||
                          (is_access_chain(*user) && is_only_read(user, store));
               });
    }

    /// Slang copies a constant array to a local variable before it indexes it. All threads can share one instead.
    bool define_table(Instruction& variable, const std::string& name) {
        const ir::Values& users = uses_.at(&variable);
        const auto store = std::ranges::find(users, spv::OpStore, &Instruction::op);
        Value contents = variable.operands.size() > 1 ? variable.at(1)
                         : store != users.end()       ? (*store)->at(1)
                                                      : nullptr;
        Value allowed = variable.operands.size() > 1 || contents == nullptr ? nullptr : *store;
        if (contents == nullptr || contents->type()->op != spv::OpTypeArray || !is_only_read(&variable, allowed)) {
            return false;
        }
        const std::optional<std::string> initializer = code_.initializer(contents);
        if (initializer) {
            const std::string type = code_.type_name(contents->type());
            code_.definitions += fmt::format("__device__ const {} {} = {};\n", type, name, *initializer);
            skipped_.insert(allowed);
        }
        return initializer.has_value();
    }

    void define_storage(Instruction& variable, spv::StorageClass storage) {
        Type type = pointee_of(variable.type());
        const std::string name = code_.fresh('m');
        const bool is_shared = storage == spv::StorageClassWorkgroup;
        code_.define(variable, {fmt::format("(&{})", name)});
        if (!is_shared && define_table(variable, name)) {
            return;
        }
        const std::string type_name = code_.type_name(type);
        const std::uint64_t size = ir::natural_size(type);
        // Wide accesses to groupshared memory need the alignment.
        code_.declarations += fmt::format("{}{} {};\n",
                                          !is_shared       ? ""
                                          : size % 16 == 0 ? "__shared__ __align__(16) "
                                                           : "__shared__ ",
                                          type_name, name);
        cooperates_ = cooperates_ || is_shared;
        std::uint64_t& total = is_shared ? groupshared_bytes_ : local_bytes_;
        total = align_up(total, is_shared && size % 16 == 0 ? 16 : 1) + size;
        if (const std::uint64_t most = is_shared ? most_groupshared_bytes : most_local_bytes; total > most) {
            ir::refuse({},
                       fmt::format("the shader has {} bytes of {}; CUDA's limit is {}", total,
                                   is_shared ? "groupshared memory" : "local arrays", most),
                       ErrorCode::limit_exceeded);
        }
        if (variable.operands.size() > 1 && !is_shared) {
            code_.assign({name}, code_.term(variable.at(1)), type);
        }
    }

    void define_variable(Instruction& variable) {
        Type type = pointee_of(variable.type());
        const spv::StorageClass storage = storage_of(variable.type());
        if (storage == spv::StorageClassInput) {
            const Term value = code_.compute(type, builtin(&variable));
            const std::string name = code_.declare(code_.type_name(type));
            code_.assign({name}, value, type);
            code_.define(variable, {fmt::format("(&{})", name)});
        } else if (storage == spv::StorageClassUniformConstant) {
            if (type->op != spv::OpTypeRuntimeArray) {
                const std::uint32_t word =
                    layout_.images.at(variable.decoration(spv::DecorationBinding).value_or(0)).place.offset / 4;
                code_.define(variable,
                             {fmt::format("(arguments.words[{}] | u64(arguments.words[{}]) << 32)", word, word + 1)});
            }
        } else if (storage != spv::StorageClassPushConstant) {
            define_storage(variable, storage);
        }
    }

    Term print(const Instruction& operation) {
        std::vector<std::string> arguments{string_literal(operation.at(2)->name)};
        for (Value value : operation.values(3)) {
            for (const std::string& element : code_.elements(value)) {
                arguments.push_back(code_.widen(value->type(), element));
            }
        }
        code_.line("printf({});", fmt::join(arguments, ", "));
        return {};
    }

    /// A part of a fused kernel is a lambda, so that it sees the kernel's variables and has its own labels and returns.
    Term call_part(Value function) {
        const std::string declarations = std::exchange(code_.declarations, {});
        const std::string statements = std::exchange(code_.statements, {});
        write_blocks(code_, function, [&](Instruction& operation) { translate(operation); });
        code_.statements = fmt::format("{}[&]() __attribute__((always_inline)) {{\n{}{}}}();\n", statements,
                                       code_.declarations, code_.statements);
        code_.declarations = declarations;
        return {};
    }

    /// All other functions were inlined. This one was added afterwards, and takes only scalars.
    Term call(const Instruction& operation) {
        Value function = operation.at(0);
        if (function->literal(0) == spv::FunctionControlInlineMask) {
            return call_part(function);
        }
        if (!written_.contains(function)) {
            const std::string declarations = std::exchange(code_.declarations, {});
            const std::string statements = std::exchange(code_.statements, {});
            write_function(function);
            code_.declarations = declarations;
            code_.statements = statements;
        }
        std::vector<std::string> arguments;
        std::ranges::transform(operation.values(1), std::back_inserter(arguments),
                               [&](Value each) { return code_.text(each); });
        code_.line("{}({});", written_[function], fmt::join(arguments, ", "));
        return {};
    }

    std::optional<Term> translate_special(Instruction& operation) {
        if (is_access_chain(operation) && storage_of(operation.type()) == spv::StorageClassPushConstant) {
            return Term{fmt::format("(&arguments.words[{}])", code_.text(operation.at(2)))};
        }
        if (is_atomic(operation) && operation.at(0)->op == spv::OpImageTexelPointer) {
            return translate_texel_atomic(code_, operation, uses_.contains(&operation));
        }
        switch (operation.op) {
            case spv::OpFunctionCall:
                return operation.type()->op == spv::OpTypeVoid ? std::optional(call(operation)) : std::nullopt;
            case spv::OpExtInst:
                return operation.at(0)->name == "NonSemantic.DebugPrintf" ? std::optional(print(operation))
                                                                          : std::nullopt;
            case spv::OpReadClockKHR: {
                const std::string now = code_.declare("u64");
                code_.line("{} = clock64();", now);
                return code_.compute(operation.type(), {now, now + " >> 32"});
            }
            case wait_operation:
                for (Value value : operation.values()) {
                    code_.line("ingot_have({});", code_.text(value));
                }
                code_.line("ingot_wait(link);");
                return Term();
            case spv::OpNop:
            case spv::OpAssumeTrueKHR: return Term();
            default: return std::nullopt;
        }
    }

    void translate(Instruction& operation) {
        if (skipped_.contains(&operation)) {
            return;
        }
        if (operation.op == spv::OpVariable) {
            define_variable(operation);
            return;
        }
        cooperates_ = cooperates_ || operation.op == spv::OpControlBarrier;
        std::optional<Term> result = translate_special(operation);
        for (const auto family : {translate_composite, translate_memory, translate_arithmetic, translate_wave,
                                  translate_matrix, translate_texture}) {
            result = result ? std::move(result) : family(code_, operation);
        }
        if (!result) {
            const GLSLstd450 function = standard_function(operation);
            ir::refuse(operation.location, fmt::format("on CUDA, {} is not available",
                                                       function != GLSLstd450Bad ? ir::function_name(function)
                                                                                 : spv::OpToString(operation.op) + 2));
        }
        code_.define(operation, std::move(*result));
    }

    void start_entry_point() {
        for (const char axis : {'x', 'y', 'z'}) {
            code_.line("__builtin_assume(threadIdx.{} < {});", axis, size_.at(static_cast<std::size_t>(axis - 'x')));
        }
        for (Value global : module_.globals()) {
            if (global->op == spv::OpVariable) {
                define_variable(*global);
            }
        }
    }

    void write_function(Value function) {
        std::string signature = fmt::format("INGOT_INLINE void ingot_shader({}, bool direct)", body_parameters);
        if (function == module_.entry) {
            start_entry_point();
        } else {
            std::vector<std::string> parameters;
            for (Value parameter : function->children) {
                if (parameter->op == spv::OpFunctionParameter) {
                    code_.define(*parameter, {code_.fresh('p')});
                    parameters.push_back(
                        fmt::format("{} {}", code_.type_name(parameter->type()), code_.text(parameter)));
                }
            }
            signature = fmt::format("__device__ __noinline__ void {}({})", written_[function] = code_.fresh('f'),
                                    fmt::join(parameters, ", "));
        }
        if (write_blocks(code_, function, [&](Instruction& operation) { translate(operation); })) {
            code_.headers.insert({Header::narrow_floats, Header::combiners, Header::waves});
            // The last wave of a group may have fewer lanes.
            code_.declarations += fmt::format(
                "u32 leaving, lanes = {} && threadIdx.x + {} * (threadIdx.y + {} * threadIdx.z) >= {} ? {}U : "
                "ingot_all_lanes;\n",
                threads_ % 32 != 0, size_[0], size_[1], threads_ / 32 * 32, (1U << (threads_ % 32)) - 1);
        }
        functions_ += fmt::format("\n{} {{\n{}{}}}\n", signature, code_.declarations, code_.statements);
    }

    /// A shader that samples is compiled twice. One copy has no branch around any fetch, so they are in flight
    /// together.
    void write_body() {
        constexpr std::string_view call = "ingot_shader(arguments, group, groups, looping";
        // The test reads the textures' records, so it comes after the wait.
        const std::string body = code_.direct_samplings.empty()
                                     ? fmt::format("{}, link, false);", call)
                                     : fmt::format("ingot_wait(link);\n{1} ? {0}, 0, true) : {0}, 0, false);", call,
                                                   fmt::join(code_.direct_samplings, " & "));
        functions_ += fmt::format("\nINGOT_INLINE void ingot_body({}) {{\n{}\n}}\n", body_parameters, body);
    }

    const ir::Module& module_;
    const ArgumentLayout& layout_;
    std::array<std::uint32_t, 3> size_;
    std::uint64_t threads_;
    std::unordered_map<Value, ir::Values> uses_;
    Code code_;
    std::string functions_;
    std::map<Value, std::string> written_;
    std::set<Value> skipped_;
    bool cooperates_ = false;
    std::uint64_t groupshared_bytes_ = 0;
    std::uint64_t local_bytes_ = 0;
};

}  // namespace

std::string generate(const ir::Module& module, const ArgumentLayout& layout, const std::string& symbol,
                     std::array<std::uint32_t, 3> group_size, std::uint32_t resident_groups) {
    return Generator(module, layout, group_size).run(symbol, resident_groups);
}

}  // namespace ingot::cuda_code
