#include "cli/array_files.hpp"
#include "cli/failure.hpp"
#include "cli/subcommands.hpp"
#include "support/pending_file.hpp"

#include <ingot/tensor_exchange.hpp>
#include <ingot/tensor_ops.hpp>

namespace ingot::cli {

void execute(const EinsumArguments& arguments) {
    os::PendingFile::check_writable(arguments.output);
    const Device device =
        unwrap(Device::open({.backend = {.name = arguments.backend}, .device = {.checked = arguments.checked}}));
    std::vector<Tensor> operands;
    for (const std::filesystem::path& path : arguments.operands) {
        const NpyArray array = read_array(path);
        operands.push_back(about(path.string(), [&] { return unwrap(from_npy(device, array, path.string())); }));
    }
    const Tensor result = unwrap(ops::einsum(arguments.subscripts, operands));
    unwrap(save_npy(result, arguments.output));
}

}  // namespace ingot::cli
