// Decodes with a small transformer of seeded random weights, and checks each token's logits against the CPU.
//
// One scheme is a token: tensor products beside the shaders of transformer.slang. It is recorded once. Moving slices
// pick the token's embedding and the rows of the key-value cache, so later tokens only patch it.

#include "examples/example.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>

namespace {

using ingot::Tensor;
namespace ops = ingot::ops;

constexpr std::uint64_t vocabulary = 500;
constexpr std::uint64_t context = 48;
constexpr std::uint64_t heads = 4;
constexpr std::uint64_t head_width = 32;
constexpr std::uint64_t width = heads * head_width;
constexpr std::uint64_t hidden = 4 * width;
constexpr std::size_t layer_count = 3;
const double score_scale = 1 / std::sqrt(double{head_width});

struct Matrix {
    std::uint64_t rows;
    std::uint64_t columns;
    std::vector<float> values;
};

struct Layer {
    Matrix query, key, value, mix, up, down;
};

struct Model {
    Matrix tokens, positions, logits;
    std::vector<Layer> layers;
};

Model random_model() {
    std::mt19937 engine(2024);
    const auto matrix = [&](std::uint64_t rows, std::uint64_t columns, std::uint64_t inputs) {
        Matrix made{rows, columns, std::vector<float>(rows * columns)};
        const double bound = std::sqrt(3 / static_cast<double>(inputs));
        std::ranges::generate(made.values, [&] { return bound * ((static_cast<double>(engine()) / 0x1p31) - 1); });
        return made;
    };
    const auto weights = [&](std::uint64_t rows, std::uint64_t columns) { return matrix(rows, columns, rows); };
    Model model{matrix(vocabulary, width, 1), matrix(context, width, 1), weights(width, vocabulary), {}};
    for (std::size_t i = 0; i < layer_count; ++i) {
        model.layers.push_back({weights(width, width), weights(width, width), weights(width, width),
                                weights(width, width), weights(width, hidden), weights(hidden, width)});
    }
    return model;
}

class GpuDecoder {
public:
    GpuDecoder(const ingot::Device& device, const Model& model)
        : device_(device), scheme_(device, {.name = "token"}), logits_(zeros({vocabulary})) {
        const Tensor state = ops::add(row_of(upload(model.tokens), token_), row_of(upload(model.positions), position_),
                                      {.scheme = scheme_})
                                 .value();
        for (const Layer& layer : model.layers) {
            add_attention(layer, state);
            const Tensor inner = ops::matmul(normalized(state), upload(layer.up), {.scheme = scheme_}).value();
            scheme_.node("silu", silu_).bind("values", inner).set("count", hidden).threads(hidden);
            ops::matmul(inner, upload(layer.down), {.out = state, .scheme = scheme_, .beta = 1}).value();
        }
        ops::matmul(normalized(state), upload(model.logits), {.out = logits_, .scheme = scheme_}).value();
    }

    std::vector<float> step(std::uint64_t token, std::uint64_t position) {
        token_.set(token).value();
        position_.set(position).value();
        last_seen_.set(position);
        scheme_.submit().value();
        return logits_.read<float>().value();
    }

    ingot::SchemeCounters counters() const { return scheme_.counters(); }

private:
    ingot::ComputePipeline load(const char* entry) const {
        return device_.load_pipeline(example_shader("transformer.slang"), {.entry = entry}).value();
    }
    Tensor zeros(const ingot::Shape& shape) const { return Tensor::zeros(device_, ingot::DType::f32, shape).value(); }
    Tensor upload(const Matrix& matrix) const {
        return Tensor::from(device_, std::span{matrix.values}, {matrix.rows, matrix.columns}).value();
    }
    static Tensor row_of(const Tensor& table, const ingot::SliceOffset& index) {
        return table.slice(0, index, 1)->reshape({width}).value();
    }

    Tensor normalized(const Tensor& input) {
        Tensor output = zeros({width});
        scheme_.node("normalize", normalize_).bind("input", input).bind("output", output).set("width", width).groups(1);
        return output;
    }

    void add_attention(const Layer& layer, const Tensor& state) {
        const Tensor input = normalized(state);
        const Tensor keys = zeros({context, heads, head_width});
        const Tensor values = zeros({context, heads, head_width});
        const Tensor query = ops::matmul(input, upload(layer.query), {.scheme = scheme_}).value();
        ops::matmul(input, upload(layer.key), {.out = row_of(keys, position_), .scheme = scheme_}).value();
        ops::matmul(input, upload(layer.value), {.out = row_of(values, position_), .scheme = scheme_}).value();

        const Tensor scores = ops::einsum("hd,thd->ht", {query.reshape({heads, head_width}).value(), keys},
                                          {.scheme = scheme_, .alpha = score_scale})
                                  .value();
        scheme_.node("softmax", softmax_)
            .bind("scores", scores)
            .set("width", context)
            .set("position", last_seen_)
            .groups(heads);
        const Tensor mixed = ops::einsum("ht,thd->hd", {scores, values}, {.scheme = scheme_}).value();
        ops::matmul(mixed.reshape({width}).value(), upload(layer.mix), {.out = state, .scheme = scheme_, .beta = 1})
            .value();
    }

    ingot::Device device_;
    ingot::ComputePipeline normalize_ = load("normalize_row");
    ingot::ComputePipeline softmax_ = load("softmax");
    ingot::ComputePipeline silu_ = load("silu");
    ingot::Scheme scheme_;
    ingot::SliceOffset token_;
    ingot::SliceOffset position_;
    ingot::SchemeParameter last_seen_{0};
    Tensor logits_;
};

/// The same model in plain loops and doubles.
class CpuDecoder {
public:
    using Vector = std::vector<double>;

    explicit CpuDecoder(const Model& model) : model_(model), caches_(layer_count) {}

    Vector step(std::uint64_t token, std::uint64_t position) {
        Vector state(width);
        for (std::uint64_t i = 0; i < width; ++i) {
            state[i] =
                double{model_.tokens.values[(token * width) + i]} + model_.positions.values[(position * width) + i];
        }
        for (std::size_t i = 0; i < layer_count; ++i) {
            const Layer& layer = model_.layers[i];
            const Vector input = normalized(state);
            caches_[i].push_back({times(input, layer.key), times(input, layer.value)});
            state = times(attend(times(input, layer.query), caches_[i]), layer.mix, state);
            Vector inner = times(normalized(state), layer.up);
            std::ranges::transform(inner, inner.begin(), [](double x) { return x / (1 + std::exp(-x)); });
            state = times(inner, layer.down, state);
        }
        return times(normalized(state), model_.logits);
    }

private:
    struct Seen {
        Vector key;
        Vector value;
    };

    static Vector times(const Vector& input, const Matrix& matrix, Vector sum = {}) {
        sum.resize(matrix.columns);
        for (std::size_t i = 0; i < matrix.values.size(); ++i) {
            sum[i % matrix.columns] += input[i / matrix.columns] * matrix.values[i];
        }
        return sum;
    }

    static Vector normalized(Vector values) {
        const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
        for (double& value : values) {
            value /= std::sqrt((squares / width) + 1e-5);
        }
        return values;
    }

    static Vector attend(const Vector& query, const std::vector<Seen>& cache) {
        Vector mixed(width);
        for (std::uint64_t first = 0; first < width; first += head_width) {
            Vector weights;
            for (const Seen& seen : cache) {
                const double* own = &query[first];
                weights.push_back(
                    std::exp(score_scale * std::inner_product(own, own + head_width, &seen.key[first], 0.0)));
            }
            const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
            for (std::size_t t = 0; t < cache.size(); ++t) {
                for (std::uint64_t i = first; i < first + head_width; ++i) {
                    mixed[i] += weights[t] / total * cache[t].value[i];
                }
            }
        }
        return mixed;
    }

    const Model& model_;
    std::vector<std::vector<Seen>> caches_;
};

}  // namespace

int main() {
    const Model model = random_model();
    GpuDecoder gpu(open_device(), model);
    CpuDecoder cpu(model);

    std::uint64_t token = 1;
    double worst = 0;
    std::vector<double> times;
    fmt::print("tokens:");
    for (std::uint64_t position = 0; position < context; ++position) {
        const auto start = std::chrono::steady_clock::now();
        const std::vector<float> logits = gpu.step(token, position);
        times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
        const std::vector<double> expected = cpu.step(token, position);
        for (std::size_t i = 0; i < logits.size(); ++i) {
            worst = std::isnan(logits[i]) ? INFINITY : std::max(worst, std::abs(logits[i] - expected[i]));
        }
        token = static_cast<std::uint64_t>(std::ranges::max_element(logits) - logits.begin());
        fmt::print(" {}", token);
    }
    std::ranges::sort(times);
    const ingot::SchemeCounters counters = gpu.counters();
    fmt::print("\n{:.0f} us a token (median); {} recording and {} patches\n", times[times.size() / 2],
               counters.recordings, counters.patches);
    fmt::print("the logits differ from the CPU's by at most {:.1e}\n", worst);
    return worst < 1e-4 && counters.recordings == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
