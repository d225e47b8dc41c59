#pragma once

/// A Llama-style model, whose passes are added to schemes. The benchmark times it too.

#include "examples/example.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <map>
#include <numbers>
#include <stdexcept>

namespace llama {

namespace ops = ingot::ops;
using ingot::DType;
using ingot::Tensor;
using Weights = std::map<std::string, Tensor>;

/// The cosines and sines of each position's rotation, from a Hugging Face `config.json`.
inline std::vector<float> turns_of(const nlohmann::json& config, std::uint64_t head, std::uint64_t length) {
    const nlohmann::json rope = config.value("rope_parameters", config.value("rope_scaling", nlohmann::json::object()));
    const std::string kind = rope.value("rope_type", rope.value("type", "default"));
    if (kind != "default" && kind != "llama3") {
        throw std::runtime_error("this example has no rotation of type " + kind);
    }
    std::vector<float> turns(length * head);
    for (std::uint64_t i = 0; i < head / 2; ++i) {
        double rate =
            std::pow(rope.value("rope_theta", config.value("rope_theta", 1e4)), -2.0 * double(i) / double(head));
        if (kind == "llama3") {
            const double rounds =
                rope.at("original_max_position_embeddings").get<double>() * rate / (2 * std::numbers::pi);
            const double low = rope.at("low_freq_factor");
            const double kept =
                std::clamp((rounds - low) / (rope.at("high_freq_factor").get<double>() - low), 0.0, 1.0);
            rate *= kept + ((1 - kept) / rope.at("factor").get<double>());
        }
        for (std::uint64_t position = 0; position < length; ++position) {
            turns[(position * head) + i] = static_cast<float>(std::cos(rate * double(position)));
            turns[(position * head) + (head / 2) + i] = static_cast<float>(std::sin(rate * double(position)));
        }
    }
    return turns;
}

class Model {
public:
    /// It has room for `length` tokens. The config has no nulls.
    Model(const ingot::Device& device, const nlohmann::json& config, Weights weights, std::uint64_t length)
        : weights_(std::move(weights)),
          heads_(config.at("num_attention_heads")),
          shared_heads_(config.value("num_key_value_heads", heads_)),
          head_(config.value("head_dim", config.at("hidden_size").get<std::uint32_t>() / std::max(heads_, 1U))),
          epsilon_(config.value("rms_norm_eps", 1e-6)),
          turns_(Tensor::from(device, turns_of(config, head_, length), {length, head_}).value()),
          attend_(compile_attention(device, config)) {
        for (int i = 0; i < config.at("num_hidden_layers"); ++i) {
            const std::string layer = fmt::format("model.layers.{}.", i);
            // One product for the queries, keys and values is one launch.
            std::vector<Tensor> parts;
            for (const char* part : {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}) {
                parts.push_back(weight(layer + part));
                if (parts.back().shape().at(0) != std::uint64_t{head_} * (parts.size() == 1 ? heads_ : shared_heads_)) {
                    throw std::runtime_error(layer + part + " does not have the heads that config.json gives");
                }
                weights_.erase(layer + part + ".weight");
            }
            const Tensor stacked = ops::concatenate(parts).value();
            weights_.emplace(layer + "stacked.weight", stacked);
            caches_.push_back(Tensor::zeros(device, DType::f32, {length, 2 * parts[1].shape().at(0)}).value());
        }
    }

    std::uint64_t vocabulary() const { return weight("model.embed_tokens").shape().at(0); }

    /// Adds the layers for `tokens`, which come after `done[0] + offset` others, and returns their last activations.
    /// There are at most `most` tokens, and `count` says how many if their number moves.
    Tensor add_layers(ingot::Scheme& scheme, const Tensor& tokens, const Tensor& done,
                      const ingot::SchemeParameter& offset, std::uint32_t most = 1,
                      const ingot::SliceLength& count = ingot::SliceLength()) const {
        const Tensor x =
            ops::gather(weight("model.embed_tokens"), 0, tokens, {.scheme = scheme, .type = DType::f32}).value();
        const Tensor room = Tensor::zeros(scheme.device(), DType::f32, {most, std::uint64_t{heads_} * head_}).value();
        const Tensor mixed = room.slice(0, 0, count).value();
        for (std::size_t i = 0; i < caches_.size(); ++i) {
            const std::string layer = fmt::format("model.layers.{}.", i);
            const auto linear = [&](const Tensor& input, const char* name, const ops::Linear& steps) {
                const auto out = steps.residual ? std::optional(x) : std::nullopt;
                return ops::linear(input, weight(layer + name), steps, {.out = out, .scheme = scheme, .name = name})
                    .value();
            };
            const Tensor fresh = linear(x, "stacked", {.rms_norm = norm(layer + "input_layernorm")});
            ingot::Node attend = scheme.node("attend", attend_).groups(heads_, most).set("offset", offset);
            attend.bind("fresh", fresh)
                .bind("turns", turns_)
                .bind("cache", caches_[i])
                .bind("done", done)
                .bind("mixed", mixed);
            linear(mixed, "self_attn.o_proj", {.residual = x});
            const Tensor hidden = linear(x, "mlp.gate_proj",
                                         {.rms_norm = norm(layer + "post_attention_layernorm"),
                                          .activation = ops::Activation::silu,
                                          .gated = weight(layer + "mlp.up_proj")});
            linear(hidden, "mlp.down_proj", {.residual = x});
        }
        return x;
    }

    /// Adds the product that scores each token of the vocabulary.
    Tensor add_logits(const ingot::Scheme& scheme, const Tensor& x) const {
        const Tensor& matrix = weight(weights_.contains("lm_head.weight") ? "lm_head" : "model.embed_tokens");
        return ops::linear(x, matrix, {.rms_norm = norm("model.norm")}, {.scheme = scheme, .name = "logits"}).value();
    }

private:
    ingot::ComputePipeline compile_attention(const ingot::Device& device, const nlohmann::json& config) const {
        const auto has_bias = [](const auto& each) { return each.first.ends_with(".bias"); };
        const std::string family = config.value("model_type", "llama");
        if (family != "llama" || config.value("hidden_act", "silu") != "silu" ||
            std::ranges::any_of(weights_, has_bias) || head_ % 8 != 0 || head_ > 128 || shared_heads_ == 0 ||
            heads_ % shared_heads_ != 0) {
            throw std::runtime_error(
                "this example takes a \"llama\" model with SiLU, no biases, and heads of up to 128");
        }
        if (device.adapter().limits.wave_size < 8) {
            throw std::runtime_error("this example needs a GPU with waves of at least 8 threads");
        }
        const std::vector<ingot::Define> defines{{"WAVE", std::to_string(device.adapter().limits.wave_size)},
                                                 {"HEAD", std::to_string(head_)},
                                                 {"HEADS", std::to_string(heads_)},
                                                 {"SHARED_HEADS", std::to_string(shared_heads_)}};
        return device
            .create_pipeline(ingot::read_shader(example_shader("attend.slang"), {.defines = defines}).value(),
                             {.float_mode = ingot::FloatMode::fast, .resident_groups = 1})
            .value();
    }

    const Tensor& weight(const std::string& name) const {
        const auto found = weights_.find(name + ".weight");
        return found != weights_.end() ? found->second
                                       : throw std::runtime_error("the model has no " + name + ".weight");
    }

    ops::Norm norm(const std::string& name) const { return {.weight = weight(name), .epsilon = epsilon_}; }

    Weights weights_;
    std::uint32_t heads_;
    std::uint32_t shared_heads_;
    std::uint32_t head_;
    double epsilon_;
    Tensor turns_;
    ingot::ComputePipeline attend_;
    std::vector<Tensor> caches_;
};

}  // namespace llama
