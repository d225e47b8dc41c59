#include "slang/front/slang_api.hpp"

#include "shaders/embedded.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <map>
#include <set>
#include <tuple>

namespace ingot {
namespace {

std::filesystem::path& chosen_path() {
    static std::filesystem::path path;
    return path;
}

const os::Library& slang_library() {
    static const os::Library library(slang_path());
    return library;
}

template <class Function>
struct Signature;
template <class R, class... Args>
struct Signature<R(Args...)> {
    using Return = R;
    template <std::size_t index>
    using Argument = std::tuple_element_t<index, std::tuple<Args...>>;
};

}  // namespace

std::string full_name(slang::TypeReflection& type) {
    SlangPtr<ISlangBlob> name;
    type.getFullName(name.out());
    return std::string(text_of(name).substr(0, text_of(name).find('\0')));
}

void choose_slang(const std::filesystem::path& library) {
    chosen_path() = chosen_path().empty() ? library : chosen_path();
}

const std::filesystem::path& slang_path() { return chosen_path(); }

slang::IGlobalSession& slang_session(bool with_glsl) {
    static std::map<bool, slang::IGlobalSession*> sessions;
    slang::IGlobalSession*& session = sessions[with_glsl];
    if (session == nullptr) {
        SlangGlobalSessionDesc desc;
        desc.enableGLSL = with_glsl;
        const auto create = slang_library().get<decltype(slang_createGlobalSession2)>("slang_createGlobalSession2");
        if (SLANG_FAILED(create(&desc, &session))) {
            fail(ErrorCode::unavailable, "Slang ({}) could not start{}", slang_path().string(),
                 with_glsl ? " with its GLSL module, which a #version line needs" : "");
        }
        // Slang's own search relies on its run path, which a sanitizer's dlopen hides.
        session->setDownstreamCompilerPath(SLANG_PASS_THROUGH_SPIRV_OPT, slang_path().parent_path().c_str());
    }
    return *session;
}

bool add_builtins(slang::IGlobalSession& session, const std::string& name) {
    static std::set<std::pair<slang::IGlobalSession*, std::string>> added;
    if (!added.emplace(&session, name).second) {
        return false;
    }
    const std::string path = fmt::format("builtins/{}.slang", name);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Nothing else reaches shaders that import nothing.
    session.addBuiltins(path.c_str(), std::string(embedded_shader(path).value_or("")).c_str());
#pragma GCC diagnostic pop
    return true;
}

}  // namespace ingot

// The reflection classes in slang.h are inline wrappers over these C functions. Defining them here, hidden, as
// forwarders lets the program choose its Slang at run time. One that is missing shows up as a link error.
#define INGOT_ARGUMENT(name, index) ingot::Signature<decltype(name)>::Argument<index>
#define INGOT_FORWARD(name, parameters, arguments)                                       \
    ingot::Signature<decltype(name)>::Return name parameters {                           \
        static auto* const function = ingot::slang_library().get<decltype(name)>(#name); \
        return function arguments;                                                       \
    }
#define INGOT_FORWARD_1(name) INGOT_FORWARD(name, (INGOT_ARGUMENT(name, 0) a), (a))
#define INGOT_FORWARD_2(name) INGOT_FORWARD(name, (INGOT_ARGUMENT(name, 0) a, INGOT_ARGUMENT(name, 1) b), (a, b))
#define INGOT_FORWARD_3(name) \
    INGOT_FORWARD(name, (INGOT_ARGUMENT(name, 0) a, INGOT_ARGUMENT(name, 1) b, INGOT_ARGUMENT(name, 2) c), (a, b, c))

INGOT_FORWARD_2(slang_createBlob)
INGOT_FORWARD_2(spComputeStringHash)
INGOT_FORWARD_1(spReflectionDecl_castToFunction)
INGOT_FORWARD_1(spReflectionDecl_castToVariable)
INGOT_FORWARD_2(spReflectionDecl_getChild)
INGOT_FORWARD_1(spReflectionDecl_getChildrenCount)
INGOT_FORWARD_1(spReflectionDecl_getKind)
INGOT_FORWARD_1(spReflectionDecl_getName)
INGOT_FORWARD_3(spReflectionEntryPoint_getComputeThreadGroupSize)
INGOT_FORWARD_2(spReflectionEntryPoint_getParameterByIndex)
INGOT_FORWARD_1(spReflectionEntryPoint_getParameterCount)
INGOT_FORWARD_1(spReflectionEntryPoint_getStage)
INGOT_FORWARD_2(spReflectionFunction_FindModifier)
INGOT_FORWARD_1(spReflectionFunction_GetName)
INGOT_FORWARD_2(spReflectionFunction_GetParameter)
INGOT_FORWARD_1(spReflectionFunction_GetParameterCount)
INGOT_FORWARD_2(spReflectionFunction_GetUserAttribute)
INGOT_FORWARD_1(spReflectionFunction_GetUserAttributeCount)
INGOT_FORWARD_2(spReflectionGeneric_GetConcreteType)
INGOT_FORWARD_2(spReflectionGeneric_GetTypeParameter)
INGOT_FORWARD_2(spReflectionTypeLayout_GetElementStride)
INGOT_FORWARD_1(spReflectionTypeLayout_GetElementTypeLayout)
INGOT_FORWARD_2(spReflectionTypeLayout_GetFieldByIndex)
INGOT_FORWARD_1(spReflectionTypeLayout_GetFieldCount)
INGOT_FORWARD_1(spReflectionTypeLayout_GetMatrixLayoutMode)
INGOT_FORWARD_1(spReflectionTypeLayout_GetParameterCategory)
INGOT_FORWARD_2(spReflectionTypeLayout_GetSize)
INGOT_FORWARD_2(spReflectionTypeLayout_GetStride)
INGOT_FORWARD_1(spReflectionTypeLayout_GetType)
INGOT_FORWARD_2(spReflectionTypeLayout_getAlignment)
INGOT_FORWARD_1(spReflectionTypeLayout_getKind)
INGOT_FORWARD_2(spReflectionType_FindUserAttributeByName)
INGOT_FORWARD_1(spReflectionType_GetColumnCount)
INGOT_FORWARD_1(spReflectionType_GetElementType)
INGOT_FORWARD_2(spReflectionType_GetFieldByIndex)
INGOT_FORWARD_1(spReflectionType_GetFieldCount)
INGOT_FORWARD_2(spReflectionType_GetFullName)
INGOT_FORWARD_1(spReflectionType_GetGenericContainer)
INGOT_FORWARD_1(spReflectionType_GetKind)
INGOT_FORWARD_1(spReflectionType_GetName)
INGOT_FORWARD_1(spReflectionType_GetResourceAccess)
INGOT_FORWARD_1(spReflectionType_GetResourceResultType)
INGOT_FORWARD_1(spReflectionType_GetResourceShape)
INGOT_FORWARD_1(spReflectionType_GetRowCount)
INGOT_FORWARD_1(spReflectionType_GetScalarType)
INGOT_FORWARD_2(spReflectionType_GetSpecializedElementCount)
INGOT_FORWARD_1(spReflectionUserAttribute_GetName)
INGOT_FORWARD_1(spReflectionVariableLayout_GetImageFormat)
INGOT_FORWARD_2(spReflectionVariableLayout_GetOffset)
INGOT_FORWARD_1(spReflectionVariableLayout_GetSemanticName)
INGOT_FORWARD_2(spReflectionVariableLayout_GetSpace)
INGOT_FORWARD_1(spReflectionVariableLayout_GetTypeLayout)
INGOT_FORWARD_1(spReflectionVariableLayout_GetVariable)
INGOT_FORWARD_2(spReflectionVariable_FindModifier)
INGOT_FORWARD_1(spReflectionVariable_GetName)
INGOT_FORWARD_1(spReflectionVariable_GetType)
INGOT_FORWARD_2(spReflection_GetParameterByIndex)
INGOT_FORWARD_1(spReflection_GetParameterCount)
INGOT_FORWARD_3(spReflection_GetTypeLayout)
INGOT_FORWARD_2(spReflection_getEntryPointByIndex)
INGOT_FORWARD_3(spReflection_getHashedString)
INGOT_FORWARD_1(spReflection_getHashedStringCount)
