#pragma once

/// A Llama-style model with random bf16 weights, and its logits as the host works them out.

#include <ingot/tensor.hpp>

#include <nlohmann/json.hpp>

#include <map>
#include <string>
#include <vector>

namespace ingot::bench {

struct LlamaShape {
    std::uint64_t layers;
    std::uint64_t width;
    std::uint64_t inner;
    std::uint64_t heads;
    std::uint64_t shared_heads;
    std::uint64_t vocabulary;
};

/// Its output matrix is its embedding. Every weight is a run of one random tile, so the host holds little.
class RandomLlama {
public:
    explicit RandomLlama(const LlamaShape& shape);

    nlohmann::json config() const;
    std::map<std::string, Tensor> upload(const Device& device) const;
    std::uint64_t bytes() const;
    /// The logits that follow the tokens.
    std::vector<float> logits(const std::vector<int>& tokens) const;

private:
    using Vector = std::vector<float>;

    struct Weight {
        Shape shape;
        std::uint64_t start;
    };

    Vector row_of(const std::string& name, std::uint64_t row) const;
    Vector product(const std::string& name, const Vector& x) const;
    Vector normalized(const std::string& name, Vector x) const;
    Vector rotated(Vector x, std::size_t position) const;
    Vector attention(const Vector& query, const std::vector<Vector>& keys, const std::vector<Vector>& values) const;

    LlamaShape shape_;
    Vector tile_;
    std::map<std::string, Weight> weights_;
};

}  // namespace ingot::bench
