// It works on the words of the module's head, because parsing a module takes longer than all the rest of a load.
#include "slang/float_controls.hpp"

#include "support/failure.hpp"

#include <spirv/unified1/spirv.hpp>

#include <algorithm>
#include <array>
#include <cstring>

namespace ingot {

void keep_float_controls(CompiledShader& shader, const CompileTarget& target) {
    struct Control {
        std::uint32_t mode;
        std::uint32_t capability;
        std::uint32_t widths;
    };
    const std::array<Control, 3> controls{
        {{spv::ExecutionModeDenormPreserve, spv::CapabilityDenormPreserve, target.keeps_denormals},
         {spv::ExecutionModeSignedZeroInfNanPreserve, spv::CapabilitySignedZeroInfNanPreserve, target.keeps_specials},
         {spv::ExecutionModeRoundingModeRTE, spv::CapabilityRoundingModeRTE, target.rounds_to_nearest}}};
    std::vector<std::byte>& code = shader.code;
    constexpr std::size_t header_bytes = 20;
    for (std::size_t at = header_bytes;;) {
        std::array<std::uint32_t, 4> words{};
        if (at + sizeof words > code.size() || code.size() % 4 != 0) {
            fail(ErrorCode::io_failed, "its SPIR-V is cut short");
        }
        std::memcpy(words.data(), &code[at], sizeof words);
        const std::uint32_t op = words[0] & spv::OpCodeMask;
        const std::size_t size = std::size_t{4} * (words[0] >> spv::WordCountShift);
        if (size == 0 || op == spv::OpTypeVoid || op == spv::OpFunction) {
            break;
        }
        const bool is_dropped = std::ranges::any_of(controls, [&](const Control& each) {
            return (op == spv::OpCapability && size == 8 && words[1] == each.capability && each.widths == 0) ||
                   (op == spv::OpExecutionMode && size == 16 && words[2] == each.mode && (words[3] & each.widths) == 0);
        });
        if (is_dropped) {
            code.erase(code.begin() + static_cast<std::ptrdiff_t>(at),
                       code.begin() + static_cast<std::ptrdiff_t>(at + size));
        } else {
            at += size;
        }
    }
    for (const Control& each : controls) {
        std::erase_if(shader.capabilities,
                      [&](std::uint32_t own) { return own == each.capability && each.widths == 0; });
    }
}

}  // namespace ingot
