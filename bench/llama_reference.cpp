#include "bench/llama_reference.hpp"

#include "bench/data.hpp"

#include <ingot/tensor_ops.hpp>

#include <cmath>
#include <numeric>

namespace ingot::bench {
namespace {

/// A prime, so that the repeats line up with no row.
constexpr std::uint64_t llama_tile = 1000003;
constexpr std::uint64_t longest_row = 1 << 14;
constexpr double llama_epsilon = 1e-5;

}  // namespace

RandomLlama::RandomLlama(const LlamaShape& shape) : shape_(shape) {
    for (const std::uint32_t word : random_words(llama_tile)) {
        tile_.push_back(static_cast<float>(BFloat16::from((static_cast<float>(word) * 0x1p-34F) - 0.125F)));
    }
    // A row that wraps around can then be read straight on.
    tile_.resize(llama_tile + longest_row);
    std::copy_n(tile_.begin(), longest_row, tile_.begin() + llama_tile);
    const auto add = [&](const std::string& name, const Shape& extents) {
        weights_.emplace(name + ".weight", Weight{extents, random_words(1)[0] % llama_tile});
    };
    const std::uint64_t shared = shape.width / shape.heads * shape.shared_heads;
    add("model.embed_tokens", {shape.vocabulary, shape.width});
    add("model.norm", {shape.width});
    for (std::uint64_t i = 0; i < shape.layers; ++i) {
        const std::string layer = fmt::format("model.layers.{}.", i);
        add(layer + "input_layernorm", {shape.width});
        add(layer + "self_attn.q_proj", {shape.width, shape.width});
        add(layer + "self_attn.k_proj", {shared, shape.width});
        add(layer + "self_attn.v_proj", {shared, shape.width});
        add(layer + "self_attn.o_proj", {shape.width, shape.width});
        add(layer + "post_attention_layernorm", {shape.width});
        add(layer + "mlp.gate_proj", {shape.inner, shape.width});
        add(layer + "mlp.up_proj", {shape.inner, shape.width});
        add(layer + "mlp.down_proj", {shape.width, shape.inner});
    }
}

nlohmann::json RandomLlama::config() const {
    return {{"num_hidden_layers", shape_.layers},
            {"hidden_size", shape_.width},
            {"num_attention_heads", shape_.heads},
            {"num_key_value_heads", shape_.shared_heads},
            {"rms_norm_eps", llama_epsilon}};
}

std::map<std::string, Tensor> RandomLlama::upload(const Device& device) const {
    const Tensor tile = unwrap(ops::cast(unwrap(Tensor::from(device, tile_, {tile_.size()})), DType::bf16));
    std::map<std::string, Tensor> all;
    for (const auto& [name, weight] : weights_) {
        const Tensor made = unwrap(Tensor::uninitialized(device, DType::bf16, weight.shape));
        const Tensor flat = unwrap(made.reshape({made.count()}));
        for (std::uint64_t at = 0; at < made.count();) {
            const std::uint64_t from = (weight.start + at) % llama_tile;
            const std::uint64_t count = std::min(llama_tile - from, made.count() - at);
            unwrap(ops::copy(unwrap(tile.slice(0, from, count)), {.out = unwrap(flat.slice(0, at, count))}));
            at += count;
        }
        all.emplace(name, made);
    }
    return all;
}

std::uint64_t RandomLlama::bytes() const {
    std::uint64_t all = 0;
    for (const auto& [name, weight] : weights_) {
        all += std::accumulate(weight.shape.begin(), weight.shape.end(), sizeof(BFloat16), std::multiplies());
    }
    return all;
}

RandomLlama::Vector RandomLlama::row_of(const std::string& name, std::uint64_t row) const {
    const Weight& weight = weights_.at(name + ".weight");
    const float* first = &tile_[(weight.start + (row * weight.shape.back())) % llama_tile];
    return {first, first + weight.shape.back()};
}

RandomLlama::Vector RandomLlama::product(const std::string& name, const Vector& x) const {
    const Weight& weight = weights_.at(name + ".weight");
    Vector y(weight.shape[0]);
    for (std::uint64_t row = 0; row < y.size(); ++row) {
        y[row] =
            std::transform_reduce(x.begin(), x.end(), &tile_[(weight.start + (row * x.size())) % llama_tile], 0.0F);
    }
    return y;
}

RandomLlama::Vector RandomLlama::normalized(const std::string& name, Vector x) const {
    const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / static_cast<double>(x.size());
    const auto factor = static_cast<float>(1 / std::sqrt(squares + llama_epsilon));
    std::ranges::transform(x, row_of(name, 0), x.begin(),
                           [&](float value, float weight) { return value * factor * weight; });
    return x;
}

RandomLlama::Vector RandomLlama::rotated(Vector x, std::size_t position) const {
    const std::size_t half = shape_.width / shape_.heads / 2;
    for (std::size_t pair = 0; pair < x.size() / 2; ++pair) {
        const std::size_t at = (pair / half * 2 * half) + (pair % half);
        const float angle =
            static_cast<float>(position) * std::pow(1e4F, -static_cast<float>(pair % half) / static_cast<float>(half));
        const float first = std::exchange(x[at], (x[at] * std::cos(angle)) - (x[at + half] * std::sin(angle)));
        x[at + half] = (x[at + half] * std::cos(angle)) + (first * std::sin(angle));
    }
    return x;
}

RandomLlama::Vector RandomLlama::attention(const Vector& query, const std::vector<Vector>& keys,
                                           const std::vector<Vector>& values) const {
    const std::size_t size = shape_.width / shape_.heads;
    Vector mixed(query.size());
    for (std::size_t head = 0; head < shape_.heads; ++head) {
        const std::size_t shared = head / (shape_.heads / shape_.shared_heads) * size;
        const std::span own(&query[head * size], size);
        std::vector<double> shares;
        shares.reserve(keys.size());
        for (const Vector& key : keys) {
            shares.push_back(std::exp(std::inner_product(own.begin(), own.end(), &key[shared], 0.0) / std::sqrt(size)));
        }
        const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
        for (std::size_t i = 0; i < keys.size() * size; ++i) {
            mixed[(head * size) + (i % size)] +=
                static_cast<float>(shares[i / size] / total) * values[i / size][shared + (i % size)];
        }
    }
    return mixed;
}

std::vector<float> RandomLlama::logits(const std::vector<int>& tokens) const {
    std::vector<std::vector<Vector>> keys(shape_.layers);
    std::vector<std::vector<Vector>> values(shape_.layers);
    Vector x;
    const auto add = [&](const Vector& change) { std::ranges::transform(x, change, x.begin(), std::plus()); };
    for (std::size_t position = 0; position < tokens.size(); ++position) {
        x = row_of("model.embed_tokens", static_cast<std::uint64_t>(tokens[position]));
        for (std::uint64_t i = 0; i < shape_.layers; ++i) {
            const std::string layer = fmt::format("model.layers.{}.", i);
            Vector input = normalized(layer + "input_layernorm", x);
            keys[i].push_back(rotated(product(layer + "self_attn.k_proj", input), position));
            values[i].push_back(product(layer + "self_attn.v_proj", input));
            const Vector query = rotated(product(layer + "self_attn.q_proj", input), position);
            add(product(layer + "self_attn.o_proj", attention(query, keys[i], values[i])));
            input = normalized(layer + "post_attention_layernorm", x);
            Vector hidden = product(layer + "mlp.gate_proj", input);
            std::ranges::transform(hidden, product(layer + "mlp.up_proj", input), hidden.begin(),
                                   [](float gate, float up) { return gate / (1 + std::exp(-gate)) * up; });
            add(product(layer + "mlp.down_proj", hidden));
        }
    }
    return product("model.embed_tokens", normalized("model.norm", x));
}

}  // namespace ingot::bench
