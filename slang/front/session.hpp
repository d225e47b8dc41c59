#pragma once

#include "slang/front/file_system.hpp"

#include <ingot/compiler.hpp>

namespace ingot {

/// One Slang session over the user's options, with the diagnostics that it has given. Each call throws Slang's errors.
class Session {
public:
    /// Every session has the first target, for its layout.
    enum TargetIndex : std::uint8_t { spirv_index, wgsl_index };

    /// A lenient session leaves out the check that refuses a texture in a local variable.
    Session(slang::IGlobalSession& global, SourceFiles& files, const ShaderOptions& shader, Target target,
            FloatMode float_mode, bool is_lenient = false);

    slang::IModule& load(const char* name, const std::string& path, const std::string& source);
    SlangPtr<slang::IEntryPoint> entry_point(slang::IModule& module, const std::string& name);
    SlangPtr<slang::IComponentType> link(const std::vector<slang::IComponentType*>& parts);
    slang::ProgramLayout& layout(slang::IComponentType& program);
    std::string code(slang::IComponentType& program, TargetIndex target);

    slang::ISession& native() const { return *session_.get(); }
    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    /// Takes the last call's diagnostics as an error or a warning.
    void check(bool succeeded);

    SlangPtr<slang::ISession> session_;
    SlangPtr<ISlangBlob> said_;
    std::vector<std::string> warnings_;
};

}  // namespace ingot
