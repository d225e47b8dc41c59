#include "backend/resources/pipeline_variants.hpp"

#include "shaders/embedded.hpp"
#include "slang/compiler.hpp"
#include "slang/image_formats.hpp"
#include "support/failure.hpp"

namespace ingot {

PipelineVariants::PipelineVariants(driver::Pipeline& native, CompiledShader& shader, FloatMode float_mode,
                                   bool has_images)
    : native_(native), target_(shader.target), float_mode_(float_mode), cuda_source_(std::move(shader.cuda_source)) {
    if (has_images && target_.format == Target::spirv) {
        spirv_ = std::move(shader.code);
    }
}

void PipelineVariants::prepare(const PipelineVariant& variant) {
    const std::scoped_lock lock(mutex_);
    if (const auto* formats = std::get_if<std::vector<std::uint32_t>>(&variant)) {
        unwrap(native_.add_formats(*formats, declare_image_formats(spirv_, *formats)));
    } else {
        prepare_mode(std::get<driver::LaunchMode>(variant));
    }
}

void PipelineVariants::prepare_mode(driver::LaunchMode mode) {
    if (has(mode)) {
        return;
    }
    if (native_.needs_code(mode)) {
        unwrap(native_.add_code(mode, code_for(mode)));
    }
    unwrap(native_.prepare(mode));
    is_prepared_.at(static_cast<std::size_t>(mode)) = true;
}

CompiledShader PipelineVariants::code_for(driver::LaunchMode mode) const {
    if (target_.format != Target::spirv) {
        return {.target = target_, .code = compile_cuda_variant(cuda_source_, mode, target_, float_mode_)};
    }
    constexpr const char* name = "indirect_guard.slang";
    CompileTarget plain = target_;
    plain.checked = plain.ends_long_loops = false;  // Its loop is short, and its arguments have no place for reports.
    return compile({std::string(embedded_shader(name).value_or("")), name}, plain, {});
}

}  // namespace ingot
