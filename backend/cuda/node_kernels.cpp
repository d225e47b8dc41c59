#include "backend/cuda/node_kernels.hpp"

namespace ingot::cuda {

const Function& NodeKernels::load(std::unique_ptr<Function>& kernel, const char* declarations, const char* body) {
    if (!kernel) {
        const bool follows = device_.has_dependent_launch();
        const std::string ptx = fmt::format(
            ".version 7.8\n.target sm_{}\n.address_size 64\n{}\n"
            ".visible .entry ingot_node(.param .u64 first, .param .u64 second) {{\n{}{}\nret;\n}}\n",
            follows ? 90 : 70, declarations, follows ? "griddepcontrol.wait;" : "", body);
        kernel = std::make_unique<Function>(device_, ptx, "ingot_node", std::array<std::uint32_t, 3>{1, 1, 1});
    }
    return *kernel;
}

LaunchCall NodeKernels::idle() { return {load(idle_, "", ""), {}}; }

LaunchCall NodeKernels::stamp(CUdeviceptr destination) {
    constexpr const char* body = R"(
        .reg .u64 place, time;
        ld.param.u64 place, [first];
        mov.u64 time, %globaltimer;
        st.u64 [place], time;)";
    return {load(stamp_, "", body), {destination}};
}

LaunchCall NodeKernels::test(CUdeviceptr word, CUgraphConditionalHandle node) {
    // The driver supplies this function as it loads the module.
    constexpr const char* setter = ".extern .func cudaGraphSetConditional(.param .b64 node, .param .b32 is_set);";
    constexpr const char* body = R"(
        .reg .u64 place, node;
        .reg .u32 word;
        ld.param.u64 place, [first];
        ld.param.u64 node, [second];
        ld.volatile.global.u32 word, [place];
        min.u32 word, word, 1;
        {
            .param .b64 given_node;
            .param .b32 given_word;
            st.param.b64 [given_node], node;
            st.param.b32 [given_word], word;
            call.uni cudaGraphSetConditional, (given_node, given_word);
        })";
    return {load(test_, setter, body), {word, node}};
}

}  // namespace ingot::cuda
