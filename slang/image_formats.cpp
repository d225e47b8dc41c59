#include "slang/image_formats.hpp"

#include "slang/ir/binary.hpp"
#include "slang/ir/passes.hpp"

#include <cstring>

namespace ingot {

CompiledShader declare_image_formats(std::span<const std::byte> spirv, std::span<const std::uint32_t> formats) {
    std::vector<std::uint32_t> words(spirv.size() / 4);
    std::memcpy(words.data(), spirv.data(), 4 * words.size());
    ir::Module module = ir::parse(words);
    ir::declare_formats(module, formats);
    words = ir::assemble(module, ir::Lines::drop).words;
    const std::span code = std::as_bytes(std::span(words));
    return {.code = {code.begin(), code.end()},
            .capabilities = {module.capabilities.begin(), module.capabilities.end()}};
}

}  // namespace ingot
