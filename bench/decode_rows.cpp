/// One token of the Llama example. bench/python_rows.py has the rows whose baseline is PyTorch.

#include "bench/llama_reference.hpp"
#include "bench/tensor_work.hpp"
#include "examples/llama/model.hpp"

namespace ingot::bench {
namespace decode_cases {
namespace {

constexpr LlamaShape smol_135m{30, 576, 1536, 9, 3, 49152};
constexpr LlamaShape llama_1b{16, 2048, 8192, 32, 8, 128256};
constexpr std::uint32_t cache_length = 256;
constexpr Sampling decode_sampling{1, 5};

/// A sample decodes from an empty cache to a full one, and its time is for one token.
class Decoder final : public Side {
public:
    Decoder(const Device& device, const RandomLlama& source, bool moves_from_host)
        : source_(source),
          model_(device, source.config(), source.upload(device), cache_length),
          moves_from_host_(moves_from_host),
          token_(unwrap(Tensor::zeros(device, DType::i32, {1}))),
          done_(unwrap(Tensor::zeros(device, DType::i32, {1}))),
          step_(device),
          logits_(model_.add_logits(step_, model_.add_layers(step_, token_, done_, offset_))),
          chosen_(step_.withdraw(token_)) {
        unwrap(ops::argmax(logits_, -1, {.out = token_, .scheme = step_}));
        if (!moves_from_host) {
            unwrap(ops::add(done_, 1, {.out = done_, .scheme = step_}));
        }
        unwrap(step_.wait_for_fusion());
    }

    void verify() override {
        const std::vector<float> expected = source_.logits({0, decode(0)});
        const auto chosen = static_cast<std::size_t>(decode(1));
        const std::vector<float> found = unwrap(logits_.read<float>());
        const float best = std::ranges::max(expected);
        for (std::size_t i = 0; i < expected.size(); ++i) {
            if (!(std::abs(found[i] - expected[i]) <= 1e-3 * best) || found[i] > found.at(chosen)) {
                fail(ErrorCode::driver_failed, "wrong result: logit {} is {}, not {}; token {} was chosen", i, found[i],
                     expected[i], chosen);
            }
        }
    }

    Microseconds sample() override {
        unwrap(ops::fill(done_, 0));
        unwrap(step_.device().wait_idle());
        return timed([&] {
                   for (std::uint32_t position = 0; position < cache_length; ++position) {
                       decode(position);
                   }
               }) /
               cache_length;
    }

private:
    int decode(std::uint32_t position) {
        if (moves_from_host_) {
            offset_.set(position);
        }
        return unwrap(chosen_.claim(unwrap(step_.submit())).read<int>())[0];
    }

    const RandomLlama& source_;
    llama::Model model_;
    bool moves_from_host_;
    Tensor token_;
    Tensor done_;
    SchemeParameter offset_{0};
    Scheme step_;
    Tensor logits_;
    Withdrawal chosen_;
};

Measurement large_model(Machine& machine) {
    const Device& device = machine.cuda_device();
    const RandomLlama source(llama_1b);
    const TensorMemory raw(machine.cuda(), DType::f32, copied_bytes);
    Measurement times = measure(
        device, decode_sampling, [&] { return std::make_unique<Decoder>(device, source, false); },
        [&] { return copy_side(machine.cuda(), raw); });
    // A copy both reads and writes its bytes.
    times.baseline.median_us *= static_cast<double>(source.bytes()) / (2.0 * copied_bytes);
    return times;
}

Measurement moving_position(Machine& machine) {
    const Device& device = machine.cuda_device();
    const RandomLlama source(smol_135m);
    return measure(
        device, decode_sampling, [&] { return std::make_unique<Decoder>(device, source, true); },
        [&] { return std::make_unique<Decoder>(device, source, false); });
}

}  // namespace
}  // namespace decode_cases

std::vector<Row> decode_rows() {
    return {{"decode.large", 0.75, decode_cases::large_model}, {"decode.moving", 0.9, decode_cases::moving_position}};
}

}  // namespace ingot::bench
