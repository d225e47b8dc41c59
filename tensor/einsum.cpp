// NumPy's subscripts, and the order in which many operands are contracted.
#include "tensor/einsum.hpp"

#include "support/failure.hpp"
#include "support/text.hpp"
#include "tensor/element.hpp"
#include "tensor/request.hpp"

#include <algorithm>
#include <bitset>
#include <limits>
#include <map>

namespace ingot::tensor {
namespace {

constexpr std::size_t most_operands = 64;

/// One operand's subscripts, or the result's.
struct Subscripts {
    Labels letters;
    /// How many letters come before the ellipsis, if there is one.
    std::optional<std::size_t> dots;

    Labels with(const Labels& dotted) const {
        Labels labels = letters;
        if (dots) {
            labels.insert(labels.begin() + static_cast<std::ptrdiff_t>(*dots), dotted.begin(), dotted.end());
        }
        return labels;
    }
};

Subscripts parse_subscripts(std::string_view text) {
    Subscripts parsed;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (const char each = text[i]; (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z')) {
            parsed.letters.push_back(each);
        } else if (text.substr(i).starts_with("...") && !parsed.dots) {
            parsed.dots = parsed.letters.size();
            i += 2;
        } else if (each != ' ') {
            fail(ErrorCode::invalid_argument, R"(subscripts are letters and at most one "...", but "{}" has "{}")",
                 text, text.substr(i));
        }
    }
    return parsed;
}

Request parse(std::string_view text, const std::vector<Tensor>& operands) {
    const std::size_t arrow = text.find("->");
    const std::vector<std::string_view> pieces = split_list(text.substr(0, arrow));
    if (pieces.size() != operands.size() || operands.size() > most_operands) {
        fail(ErrorCode::invalid_argument, "\"{}\" has subscripts for {} operand{}, but {} given{}", text, pieces.size(),
             pieces.size() == 1 ? "" : "s", operands.size() == 1 ? "1 was" : fmt::format("{} were", operands.size()),
             operands.size() > most_operands ? fmt::format("; the most is {}", most_operands) : "");
    }
    Request request{.name = "einsum", .op = Op::contract};
    std::vector<Subscripts> all;
    std::map<Label, int> uses;
    std::size_t dotted = 0;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const Subscripts& own = all.emplace_back(parse_subscripts(pieces[i]));
        const Term& term = request.inputs.emplace_back(Term{operands[i], {}, fmt::format("operand {}", i)});
        if (own.dots ? operands[i].rank() < own.letters.size() : operands[i].rank() != own.letters.size()) {
            fail(ErrorCode::invalid_argument, "{} has shape {}, which does not fit \"{}\"", term.describe(),
                 format_shape(operands[i].shape()), pieces[i]);
        }
        dotted = std::max(dotted, operands[i].rank() - own.letters.size());
        for (const Label letter : own.letters) {
            ++uses[letter];
        }
    }
    for (std::size_t i = 0; i < operands.size(); ++i) {
        request.inputs[i].labels = all[i].with(dot_labels(operands[i].rank() - all[i].letters.size(), dotted));
    }
    Subscripts result{{}, 0};
    if (arrow != std::string_view::npos) {
        result = parse_subscripts(text.substr(arrow + 2));
    }
    for (const auto& [letter, count] : uses) {
        if (arrow == std::string_view::npos && count == 1) {
            result.letters.push_back(letter);
        }
    }
    if (dotted != 0 && !result.dots) {
        fail(ErrorCode::invalid_argument, R"(the operands' "..." stands for some axes, so the result needs one too)");
    }
    request.result = result.with(dot_labels(dotted, dotted));
    return request;
}

/// Finds pairs to contract with few multiplications in all. The search tries the greediest pair first and stops after
/// a fixed effort, so it is exact for a few operands and at least greedy for many.
class OrderSearch {
public:
    /// Each pair leaves the list of operands, and its product joins the end.
    using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

    OrderSearch(const std::vector<Term>& terms, const Labels& result, const Extents& extents) {
        const auto set_of = [&](const Labels& labels) {
            Set set;
            for (const Label label : labels) {
                set.set(extents.index_of(label));
            }
            return set;
        };
        for (const Extent& extent : extents) {
            extents_.push_back(static_cast<double>(extent.most));
        }
        result_ = set_of(result);
        std::vector<Set> sets;
        sets.reserve(terms.size());
        for (const Term& term : terms) {
            sets.push_back(set_of(term.labels));
        }
        search(sets, 0);
    }

    const Pairs& best() const { return best_; }

private:
    /// Of the 52 letters and the axes of an ellipsis.
    using Set = std::bitset<52 + max_tensor_rank>;

    struct Choice {
        std::pair<std::size_t, std::size_t> pair;
        Set product;
        /// How much larger the product is than the pair.
        double growth;
    };

    double size_of(const Set& set) const {
        double size = 1;
        for (std::size_t i = 0; i < extents_.size(); ++i) {
            size *= set[i] ? extents_[i] : 1;
        }
        return size;
    }

    std::vector<Choice> choices_among(const std::vector<Set>& sets) const {
        std::vector<Choice> choices;
        for (std::size_t second = 1; second < sets.size(); ++second) {
            for (std::size_t first = 0; first < second; ++first) {
                Set needed = result_;
                for (std::size_t other = 0; other < sets.size(); ++other) {
                    needed |= other == first || other == second ? Set() : sets[other];
                }
                const Set product = (sets[first] | sets[second]) & needed;
                choices.push_back(
                    {{first, second}, product, size_of(product) - size_of(sets[first]) - size_of(sets[second])});
            }
        }
        std::ranges::stable_sort(choices, {}, &Choice::growth);
        return choices;
    }

    void search(const std::vector<Set>& sets, double cost) {
        if (sets.size() == 1) {
            best_ = path_;
            best_cost_ = cost;
            return;
        }
        const std::vector<Choice> choices = choices_among(sets);
        effort_left_ -= static_cast<std::int64_t>(choices.size());
        for (const Choice& choice : choices) {
            const auto [first, second] = choice.pair;
            const double total = cost + size_of(sets[first] | sets[second]);
            if (!best_.empty() && (effort_left_ < 0 || total >= best_cost_)) {
                continue;
            }
            std::vector<Set> rest = sets;
            rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(second));
            rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(first));
            rest.push_back(choice.product);
            path_.push_back(choice.pair);
            search(rest, total);
            path_.pop_back();
        }
    }

    std::vector<double> extents_;
    Set result_;
    Pairs path_;
    Pairs best_;
    double best_cost_ = 0;
    std::int64_t effort_left_ = 20000;
};

/// The labels of `terms` that the result or the `others` have, each once.
Labels still_needed(std::span<const Term> terms, std::span<const Term> others, const Labels& result) {
    const auto has = [](const Labels& labels, Label label) { return std::ranges::find(labels, label) != labels.end(); };
    Labels needed;
    for (const Term& term : terms) {
        for (const Label label : term.labels) {
            const auto in_other = [&](const Term& other) { return &other != &term && has(other.labels, label); };
            if (!has(needed, label) && (has(result, label) || std::ranges::any_of(others, in_other))) {
                needed.push_back(label);
            }
        }
    }
    return needed;
}

Tensor one_operand(Request request, const ops::Options& options) {
    const Term& only = request.inputs[0];
    if (options.alpha == 1 && options.beta == 0 && options.method != ops::Method::library) {
        const auto is_kept = [&](Label label) { return std::ranges::count(request.result, label) != 0; };
        request.op = std::ranges::all_of(only.labels, is_kept) ? Op::copy : Op::sum;
        ops::Options plain = inner_options(options, false);
        plain.out = options.out;
        return perform(request, plain);
    }
    std::array<std::byte, 8> one{};
    const DType type = only.tensor.dtype();
    store(type, one.data(), 1.0);
    const auto bytes = std::span(one).first(size_of(type));
    request.inputs.push_back({unwrap(Tensor::from_bytes(only.tensor.place(), type, bytes, {})), {}, "one"});
    return perform(request, options);
}

/// A type for the intermediate results, in which a product of several operands does not overflow or vanish.
DType intermediate_type(const Request& request, const ops::Options& options) {
    const Device* device = request.inputs[0].tensor.place().device();
    const DType type = common_type(request);
    const bool is_f16 = type == DType::f16;
    // The products of up to six halves, and their sums, lie within f32's range.
    const bool needs_f64 = request.inputs.size() > (is_f16 ? 7 : 2);
    const bool prefers_speed = !options.f64_intermediates || (options.tf32 && type == DType::f32);
    if (needs_f64 && !prefers_speed && (device == nullptr || device->adapter().capabilities.float64)) {
        return DType::f64;
    }
    return is_f16 || type != request.type ? DType::f32 : type;
}

/// The steps before the last.
class Steps {
public:
    Steps(const Request& request, const ops::Options& options)
        : name_(request.name), type_(intermediate_type(request, options)), options_(options) {
        // TF32 has f16's precision, so the tensor cores still serve.
        options_.tf32 =
            type_ == DType::f32 && (options.tf32 || (request.type == DType::f16 && common_type(request) == DType::f16));
    }

    Term perform(Op op, const std::vector<Term>& inputs, const Labels& labels) const {
        Request request{name_, op, inputs, labels, type_};
        if (op == Op::contract) {
            std::ranges::transform(inputs, request.inputs.begin(), [&](const Term& term) { return widened(term); });
        }
        return {tensor::perform(request, inner_options(options_, op == Op::contract)), labels,
                "an intermediate result"};
    }

    /// Contracts the last two terms into the output that the options give.
    Tensor finish(const Request& request) const {
        const Term output{options_.out.value(), request.result,
                          "the output"};  // NOLINT(bugprone-unchecked-optional-access)
        if (type_ == request.type) {
            return tensor::perform(request, options_);
        }
        ops::Options wide = options_;
        wide.out = options_.beta != 0 ? std::optional(widened(output).tensor) : std::nullopt;
        const Tensor product = tensor::perform(
            {name_, Op::contract, {widened(request.inputs[0]), widened(request.inputs[1])}, request.result, type_},
            wide);
        ops::Options narrow = inner_options(options_, false);
        narrow.out = output.tensor;
        return tensor::perform(
            {name_, Op::copy, {{product, request.result, "the product"}}, request.result, request.type}, narrow);
    }

private:
    /// An axis that is broadcast stays so, and takes no memory.
    Term widened(const Term& term) const {
        if (term.tensor.dtype() == type_) {
            return term;
        }
        Tensor distinct = term.tensor;
        for (std::size_t axis = 0; axis < distinct.rank(); ++axis) {
            if (distinct.strides()[axis] == 0 && distinct.shape()[axis] > 1 &&
                detail::TensorView::of(distinct).length_of(axis) == nullptr) {
                distinct = unwrap(distinct.slice(static_cast<int>(axis), 0, 1));
            }
        }
        const Labels axes = axis_labels(distinct.rank());
        const Tensor cast = perform(Op::copy, {{distinct, axes, term.title}}, axes).tensor;
        return {unwrap(cast.broadcast(term.tensor.shape())), term.labels, term.title};
    }

    std::string_view name_;
    DType type_;
    ops::Options options_;
};

Tensor in_steps(Request request, const Extents& extents, ops::Options options) {
    std::vector<Term>& terms = request.inputs;
    // Summing an index that only one operand has costs less before that operand is multiplied.
    const auto needs_sum = [&](const Term& term) {
        const Labels needed = still_needed({&term, 1}, terms, request.result);
        return std::ranges::any_of(term.labels, [&](Label label) {
            return extents.of(label).most > 1 && std::ranges::count(needed, label) == 0;
        });
    };
    if (terms.size() == 2 && std::ranges::none_of(terms, needs_sum)) {
        return perform(request, options);
    }
    // A result that cannot be had is refused before any step has run.
    options.out = options.out ? *options.out : allocate_result(request, extents, options);
    const Steps steps(request, options);
    for (Term& term : terms) {
        if (needs_sum(term)) {
            term = steps.perform(Op::sum, {term}, still_needed({&term, 1}, terms, request.result));
        }
    }
    if (terms.size() > 2) {
        const OrderSearch order(terms, request.result, extents);
        for (const auto& [first, second] : std::span(order.best()).first(terms.size() - 2)) {
            const std::vector<Term> pair{terms[first], terms[second]};
            terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(second));
            terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(first));
            terms.push_back(steps.perform(Op::contract, pair, still_needed(pair, terms, request.result)));
        }
    }
    return steps.finish(request);
}

}  // namespace

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands, const ops::Options& options) {
    Request request = parse(subscripts, operands);
    request.type = result_type(common_type(request), options);
    const Extents extents = check(request, options);
    return request.inputs.size() == 1 ? one_operand(request, options)
                                      : all_or_nothing(options, [&] { return in_steps(request, extents, options); });
}

}  // namespace ingot::tensor
