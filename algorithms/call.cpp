#include "algorithms/call.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::algorithms {

Result<void> Call::run(std::string_view operation, const Executor& on, const Options& options,
                       const std::function<void(Call&)>& plan) {
    const std::string_view name = options.name.empty() ? operation : options.name;
    const auto whole = [&] {
        Call call(on, options);
        call.take_arguments();
        plan(call);
        call.finish(name);
    };
    return guarded([&] { explained(whole, [&] { return name; }); });
}

Call::Call(const Executor& on, const Options& options)
    : on_(on),
      options_(options),
      device_(device_of(on)),
      context_(options.context ? *options.context : device_.context()),
      engine_(device_.attachment<Engine>()),
      shape_(engine_.adapter(), options.simulation),
      users_code_(engine_, options) {
    if (options.context && std::holds_alternative<Scheme>(on)) {
        fail(ErrorCode::invalid_argument, "an operation in a scheme runs on the scheme's context, and takes no other");
    }
    if (!is_on_device(context_, device_)) {
        fail(ErrorCode::wrong_device, "the context belongs to another device");
    }
}

void Call::take_arguments() {
    for (const Argument& argument : options_.arguments) {
        users_code_.check_global(argument.name);
        const auto pass_array = [&](const Array& array) {
            arguments_.emplace_back(argument.name, add_operand(argument.name, array, false).memory);
        };
        const auto pass_value = [&](const auto& value) { arguments_.emplace_back(argument.name, value); };
        std::visit(Overloaded{pass_array, pass_value}, argument.value);
        if (std::holds_alternative<SchemeParameter>(argument.value) && !std::holds_alternative<Scheme>(on_)) {
            fail(ErrorCode::invalid_argument, "argument \"{}\" is a SchemeParameter, which only a scheme takes",
                 argument.name);
        }
    }
}

Operand& Call::add_operand(std::string_view role, const Array& array, bool is_output) {
    return operands_.emplace_back(on_, role, array, is_output);
}

const Operand& Call::input(std::string_view role, const Array& array) {
    Operand& operand = add_operand(role, array, false);
    if (operand.holds_bf16) {
        fail(ErrorCode::type_mismatch, "{} holds bf16, which can only be moved; cast it", operand.description);
    }
    if (!operand.declared_type) {
        fail(ErrorCode::type_mismatch,
             "{} does not say what its elements are; give it as algorithms::as<T>(memory), or as {{memory, \"Name\"}}",
             operand.description);
    }
    operand.take_as(
        explained([&] { return users_code_.element(*operand.declared_type); }, [&] { return operand.description; }));
    return operand;
}

const Operand& Call::opaque_input(std::string_view role, const Array& array) {
    Operand operand(on_, role, array, false);
    if (operand.declared_type || operand.stride == 0) {
        return input(role, array);
    }
    // The outputs need be aligned no better than a word.
    operand.take_as(Element::bytes(operand.stride, 4));
    operand.element.is_bf16 = operand.holds_bf16;
    return operands_.emplace_back(std::move(operand));
}

const Operand& Call::add_typed(std::string_view role, const Array& array, const Element& type, bool is_output) {
    Operand& operand = add_operand(role, array, is_output);
    // An input that has only a stride fits an output of any type with that size.
    if ((operand.declared_type || operand.holds_bf16) && (type.scalar || type.is_users || type.is_bf16)) {
        const auto name_of_declared = [&] { return users_code_.element(*operand.declared_type).name; };
        const std::string declared =
            operand.holds_bf16 ? "bf16" : explained(name_of_declared, [&] { return operand.description; });
        if (const std::string wanted = type.is_bf16 ? "bf16" : type.name; declared != wanted) {
            fail(ErrorCode::type_mismatch, "{} holds {}, but it must hold {}", operand.description, declared, wanted);
        }
    }
    operand.take_as(type);
    return operand;
}

const Operand& Call::input(std::string_view role, const Array& array, const Element& type) {
    return add_typed(role, array, type, false);
}

const Operand& Call::output(std::string_view role, const Array& array, const Element& type) {
    return add_typed(role, array, type, true);
}

CheckedCount Call::add_counter(std::string_view role, const Counter& counter, std::uint32_t max, bool is_output) {
    Operand& operand = add_operand(role, counter.array, is_output);
    const std::optional<ElementType>& type = operand.declared_type;
    if (operand.holds_bf16 || (type && *type != ElementType(ScalarType::u32) && *type != ElementType(ScalarType::i32) &&
                               std::holds_alternative<ScalarType>(*type))) {
        fail(ErrorCode::type_mismatch, "{} holds {}, but a count is a uint", operand.description,
             type ? to_string(std::get<ScalarType>(*type)) : "bf16");
    }
    if (counter.offset > UINT32_MAX - 4 || counter.offset + 4 > operand.range.size()) {
        fail(ErrorCode::out_of_range, "{} has {} bytes, so no count is at offset {}{}", operand.description,
             operand.range.size(), counter.offset, counter.offset > UINT32_MAX - 4 ? " within its first 4 GiB" : "");
    }
    if (!operand.range.is_aligned(4) || counter.offset % 4 != 0) {
        fail(ErrorCode::misaligned, "{} and its offset, {}, must be at multiples of 4 bytes", operand.description,
             counter.offset);
    }
    operand.range = operand.range.part(counter.offset, 4);
    return {operand.memory, static_cast<std::uint32_t>(counter.offset), max};
}

CheckedCount Call::count(std::string_view role, const Count& count, const Operand& counted, std::uint32_t spare) {
    if (counted.length() < spare) {
        fail(ErrorCode::invalid_argument, "{} is empty, but it needs an element even for a count of zero",
             counted.description);
    }
    const std::uint64_t max = count.max.value_or(counted.length() - spare);
    if (max > counted.length() - spare) {
        fail(ErrorCode::out_of_range, "{} has {} elements, which is too few for a {} of {}{}", counted.description,
             counted.length(), role, count.counter ? "up to " : "", max);
    }
    if (max > max_elements) {
        fail(ErrorCode::limit_exceeded, "{} has {} elements to take; the limit is {}", counted.description, max,
             max_elements);
    }
    const auto narrow = static_cast<std::uint32_t>(max);
    CheckedCount checked = count.counter ? add_counter(role, *count.counter, narrow, false)
                                         : CheckedCount{engine_.no_counter(), 0, narrow};
    checked.is_length = !count.counter && !count.max;
    return checked;
}

CheckedCount Call::output_count(const Counter& counter, std::uint32_t max) {
    return add_counter("output_count", counter, max, true);
}

void Call::check_length(const Operand& operand, const CheckedCount& count, std::string_view counted,
                        std::uint32_t spare) {
    const std::uint64_t needed = std::uint64_t{count.max} + spare;
    if (operand.length() < needed || (count.is_length && operand.length() != needed)) {
        fail(ErrorCode::invalid_argument, "{} has {} elements, but it must have {}{} for {} {}", operand.description,
             operand.length(), count.is_length ? "" : "at least ", needed, count.max, counted);
    }
}

Array::Memory Call::scratch(std::uint64_t size) {
    size = align_up(std::max<std::uint64_t>(size, 1), 16);
    if (const auto* scheme = std::get_if<Scheme>(&on_)) {
        return Scheme(*scheme).transient({.size = size, .zeroed = false, .name = "an algorithm's scratch"});
    }
    return engine_.scratch(device_, context_, scratch_count_++, size);
}

Step& Call::add(KernelSource kernel, const Tiling& tiling, const CheckedCount& count, std::uint32_t most_groups) {
    const std::uint32_t groups = std::clamp(divide_up(count.max, tiling.tile()), 1U, most_groups);
    return add_groups(std::move(kernel), tiling, count, groups);
}

Step& Call::add_groups(KernelSource kernel, const Tiling& tiling, const CheckedCount& count, std::uint32_t groups) {
    kernel.define("THREADS", tiling.threads).define("ITEMS", tiling.items);
    kernel.define("BATCH_ITEMS", tiling.items / tiling.batches);
    kernel.define("WAVE", shape_.wave).define("EMULATES_WAVES", shape_.emulates_waves ? 1 : 0);
    const ComputePipeline pipeline = engine_.pipeline(device_, kernel, users_code_.shader());
    Step& step = steps_.emplace_back(kernel.entry(), Step(pipeline, groups)).second;
    if (kernel.has_users_source()) {
        for (const auto& [name, argument] : arguments_) {
            step.pass(name, argument);
        }
    }
    return step.count("count", count);
}

Step& Call::add_elementwise(const KernelSource& kernel, const CheckedCount& count) {
    return add(kernel, {shape_.threads}, count, shape_.most_groups);
}

void Call::add_clear(const Array::Memory& memory, const CheckedCount& count, std::uint32_t elements_each,
                     std::uint32_t words_each, std::uint32_t extra_words) {
    constexpr std::uint32_t words_of_a_thread = 4;
    const std::uint64_t words = (std::uint64_t{count.max / elements_each} * words_each) + extra_words;
    const std::uint64_t groups = divide_up(words, std::uint64_t{shape_.threads} * words_of_a_thread);
    add_groups(KernelSource("clear", {"group", "words"}), {shape_.threads}, count,
               static_cast<std::uint32_t>(std::clamp<std::uint64_t>(groups, 1, shape_.most_groups)))
        .bind("output", memory)
        .set("elements_each", elements_each)
        .set("words_each", words_each)
        .set("extra_words", extra_words);
}

void Call::check_overlaps() const {
    for (const Operand& written : operands_) {
        for (const Operand& other : operands_) {
            if (written.is_written && &other != &written && written.range.overlaps(other.range)) {
                fail(ErrorCode::invalid_argument, "{} overlaps {}, but an output needs memory of its own",
                     written.description, other.description);
            }
        }
    }
}

void Call::finish(std::string_view name) {
    check_overlaps();
    for (const auto& [entry, step] : steps_) {
        step.check();
    }
    const auto add_all = [&](auto& list_or_scheme, const auto&... more) {
        for (const auto& [entry, step] : steps_) {
            step.add_to(list_or_scheme, fmt::format("{}.{}", name, entry), more...);
        }
    };
    if (const auto* given = std::get_if<Scheme>(&on_)) {
        Scheme scheme = *given;
        unwrap(scheme.try_add([&] { return guarded([&] { add_all(scheme, options_.where, operands_); }); }));
    } else {
        CommandList list;
        add_all(list);
        unwrap(context_.submit(list));
    }
}

}  // namespace ingot::algorithms
