// Continues a prompt with a Hugging Face Llama-style model, always by its likeliest token.
#include "examples/llama/model.hpp"

#include <ingot/tensor_exchange.hpp>

#include <CLI/CLI.hpp>

#include <chrono>
#include <fstream>

namespace {

using namespace llama;

/// For a call that the user's arguments can make fail.
template <class T>
T or_throw(ingot::Result<T> result) {
    return result ? std::move(result).value() : throw std::runtime_error(result.error().message);
}

nlohmann::json read_config(const std::filesystem::path& folder) {
    std::ifstream file(folder / "config.json");
    nlohmann::json config;  // A patch leaves out the members that are null.
    config.merge_patch(file ? nlohmann::json::parse(file) : throw std::runtime_error("cannot read config.json"));
    return config;
}

/// Fills the cache with all but the prompt's last token. One scheme serves every chunk, whatever its length.
void prefill(const ingot::Device& device, const Model& model, const Tensor& prompt, const Tensor& done) {
    constexpr std::uint32_t chunk = 64;
    const std::uint64_t total = prompt.count() - 1;
    const ingot::SliceLength count;
    const ingot::SchemeParameter offset{0};
    const Tensor tokens = Tensor::zeros(device, DType::i32, {chunk}).value();
    ingot::Scheme scheme{device, {.name = "prefill"}};
    model.add_layers(scheme, tokens.slice(0, 0, count).value(), done, offset, chunk, count);
    for (std::uint64_t start = 0; start < total; start += chunk) {
        count.set(std::min<std::uint64_t>(chunk, total - start)).value();
        offset.set(start);
        ops::copy(prompt.slice(0, start, count.value()).value(), {.out = tokens.slice(0, 0, count).value()}).value();
        scheme.submit().value();
    }
    ops::fill(done, total).value();
}

void generate(const std::filesystem::path& folder, const std::vector<int>& ids, std::uint32_t count,
              const std::string& logits_file) {
    const ingot::Device device = open_device();
    Weights weights = or_throw(ingot::load_safetensors(device, folder));
    const Model model(device, read_config(folder), std::move(weights), ids.size() + count);
    if (std::cmp_greater_equal(std::ranges::max(ids), model.vocabulary())) {
        throw std::runtime_error(fmt::format("the model has only {} tokens", model.vocabulary()));
    }
    const Tensor done = Tensor::zeros(device, DType::i32, {1}).value();
    if (ids.size() > 1) {
        prefill(device, model, Tensor::from(device, ids, {ids.size()}).value(), done);
    }

    // The token and its position stay on the GPU, so every submission is a plain replay.
    const Tensor token = Tensor::from(device, std::array{ids.back()}, {1}).value();
    ingot::Scheme step{device, {.name = "decode"}};
    const Tensor logits = model.add_logits(step, model.add_layers(step, token, done, ingot::SchemeParameter(0)));
    ops::argmax(logits, -1, {.out = token, .scheme = step}).value();
    ops::add(done, 1, {.out = done, .scheme = step}).value();
    const ingot::Withdrawal chosen = step.withdraw(token);

    std::vector<int> tokens;
    std::vector<Tensor> all_logits;
    auto start = std::chrono::steady_clock::now();
    for (std::uint32_t i = 0; i < count; ++i) {
        tokens.push_back(chosen.claim(step.submit().value()).read<int>().value()[0]);
        if (!logits_file.empty()) {
            all_logits.push_back(logits.to(ingot::Place::host()).value());
        }
        start = i == 0 ? std::chrono::steady_clock::now() : start;  // The first submission records the scheme.
    }
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    fmt::print("tokens: {}\n{:.1f} us for each token after the first\n", fmt::join(tokens, " "),
               time.count() / std::max(count - 1, 1U));
    if (!logits_file.empty()) {
        or_throw(ingot::save_npy(ops::concatenate(all_logits).value(), logits_file));
    }
}

}  // namespace

int main(int argc, char** argv) try {
    std::string folder;
    std::vector<int> ids;
    std::uint32_t count = 16;
    std::string logits_file;
    CLI::App app("Continues a prompt with a Llama-style model.");
    app.add_option("folder", folder, "Has config.json and the .safetensors files")->required();
    // CLI11 would take a leading zero for octal.
    const auto decimal = [](const std::string& text) {
        return text.substr(std::min(text.find_first_not_of('0'), text.size() - 1));
    };
    app.add_option("tokens", ids, "The IDs of the prompt's tokens")
        ->required()
        ->transform(decimal)
        ->check(CLI::NonNegativeNumber);
    app.add_option("--count", count, "How many tokens to add")->transform(decimal)->check(CLI::Range(1, 1 << 20));
    app.add_option("--logits", logits_file, "A .npy file for the logits of each new token");
    CLI11_PARSE(app, argc, argv);
    generate(folder, ids, count, logits_file);
    return 0;
} catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
    return 1;
}
