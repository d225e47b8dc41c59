#include "slang/front/entry_point.hpp"

#include "slang/front/entry_attributes.hpp"
#include "slang/front/interface.hpp"
#include "slang/front/keywords.hpp"
#include "support/failure.hpp"
#include "support/source_files.hpp"

#include <algorithm>

namespace ingot {
namespace {

bool is_typed(slang::FunctionReflection& function) {
    for (unsigned i = 0; i < function.getUserAttributeCount(); ++i) {
        const std::string_view name = function.getUserAttributeByIndex(i)->getName();
        if (name == "ingot_compute" || name == "goldy_compute") {
            return true;
        }
    }
    return false;
}

std::vector<EntryPoint> compute_entry_points(slang::IModule& module) {
    std::vector<EntryPoint> entries;
    const auto add_typed = [&](const auto& self, slang::DeclReflection& scope) -> void {
        for (slang::DeclReflection* child : scope.getChildren()) {
            if (child->getKind() == slang::DeclReflection::Kind::Func && is_typed(*child->asFunction())) {
                entries.push_back({child->getName(), child->asFunction()});
            } else if (child->getKind() == slang::DeclReflection::Kind::Unsupported) {
                self(self, *child);  // A file that the module includes.
            }
        }
    };
    add_typed(add_typed, *module.getModuleReflection());

    for (SlangInt32 i = 0; i < module.getDefinedEntryPointCount(); ++i) {
        SlangPtr<slang::IEntryPoint> entry;
        module.getDefinedEntryPoint(i, entry.out());
        slang::FunctionReflection& function = *entry->getFunctionReflection();
        if (is_typed(function)) {
            continue;
        }
        slang::ProgramLayout* layout = entry->getLayout();
        if (layout == nullptr || layout->getEntryPointByIndex(0)->getStage() == SLANG_STAGE_COMPUTE) {
            entries.push_back({function.getName(), nullptr});
        }
    }
    return entries;
}

/// The system value behind one of the library's ID types, or null.
const char* semantic_of_id_type(std::string_view type) {
    if (type == "ThreadId") {
        return "SV_DispatchThreadID";
    }
    if (type == "GroupId") {
        return "SV_GroupID";
    }
    return type == "GroupThreadId" ? "SV_GroupThreadID" : nullptr;
}

bool is_broadcast(slang::TypeLayoutReflection& type) {
    return type.getKind() == slang::TypeReflection::Kind::Struct && !is_handle(*type.getType()) && is_plain_data(type);
}

}  // namespace

EntryPoint choose_entry_point(slang::IModule& module, const std::string& wanted, const std::string& path) {
    std::vector<EntryPoint> entries = compute_entry_points(module);
    // Where none is marked, a function can be asked for by its name.
    for (slang::DeclReflection* child : module.getModuleReflection()->getChildren()) {
        if (entries.empty() && child->getKind() == slang::DeclReflection::Kind::Func && child->getName() == wanted) {
            entries.push_back({wanted, nullptr});
        }
    }
    if (entries.empty()) {
        fail(ErrorCode::compile_failed,
             "{} has no compute entry point; mark one with [shader(\"compute\")] or [ingot_compute]. A typed one "
             "cannot be generic or in a namespace",
             path);
    }
    if (wanted.empty() && entries.size() == 1) {
        return entries.front();
    }
    if (const auto entry = std::ranges::find(entries, wanted, &EntryPoint::name); entry != entries.end()) {
        return *entry;
    }
    std::string names;
    for (const EntryPoint& entry : entries) {
        names += (names.empty() ? "" : ", ") + entry.name;
    }
    if (wanted.empty()) {
        fail(ErrorCode::invalid_argument, "{} {}{}", path, before_entry_points, names);
    }
    fail(ErrorCode::invalid_argument, "{} has no compute entry point \"{}\"; it has: {}", path, wanted, names);
}

std::array<std::uint32_t, 3> group_size_of(slang::EntryPointReflection& layout) {
    std::array<SlangUInt, 3> size{};
    layout.getComputeThreadGroupSize(size.size(), size.data());
    std::array<std::uint32_t, 3> result{};
    std::ranges::transform(size, result.begin(), [](SlangUInt each) { return static_cast<std::uint32_t>(each); });
    return result;
}

WrappedEntryPoint wrap_entry_point(const std::string& source, slang::FunctionReflection& function,
                                   slang::EntryPointReflection& layout, bool has_constants, bool backward) {
    WrappedEntryPoint wrapped;
    std::string parameters;
    std::string arguments;
    std::string pairs;
    for (unsigned i = 0; i < function.getParameterCount(); ++i) {
        slang::VariableReflection& variable = *function.getParameterByIndex(i);
        const std::string type = full_name(*variable.getType());
        const std::string name = fmt::format("ingot_{}_{}", i, variable.getName());
        slang::VariableLayoutReflection& parameter = *layout.getParameterByIndex(i);
        parameters += i == 0 ? "" : ", ";
        arguments += i == 0 ? "" : ", ";
        if (const char* id = semantic_of_id_type(type)) {
            parameters += fmt::format("uint3 {} : {}", name, id);
            arguments += fmt::format("{}({})", type, name);
            continue;
        }
        // Slang marks each parameter of a differentiable function that has no derivative.
        if (backward && variable.findModifier(slang::Modifier::NoDiff) == nullptr) {
            pairs += fmt::format("var {0}_pair = diffPair({1}({0})); ", name, type);
            arguments += name + "_pair";
        } else {
            arguments += name;
        }
        if (is_system_value(parameter)) {
            const char* semantic = parameter.getSemanticName();
            parameters += fmt::format("{} {}{}", type, name, semantic != nullptr ? fmt::format(" : {}", semantic) : "");
            continue;
        }
        parameters += is_broadcast(*parameter.getTypeLayout())
                          ? fmt::format("uniform ConstantBuffer<{} > {}", type, name)
                          : fmt::format("uniform {} {}", type, name);
        wrapped.parameter_names.emplace_back(variable.getName());
    }

    constexpr std::array<std::string_view, 4> attributes{"numthreads", "NumThreads", "shader", "Shader"};
    std::string disarm = "#define ingot_nothing\n";
    std::string rearm;
    for (const std::string_view attribute : attributes) {
        disarm += fmt::format("#define {}(...) ingot_inert\n", attribute);
        rearm += fmt::format("#undef {}\n", attribute);
    }
    // Only the text can say which constants the size depends on.
    const auto [x, y, z] = group_size_of(layout);
    const std::string_view text = has_constants || x * y * z == 0 ? group_size_text(source, function.getName()) : "";
    if (text.empty() && (x == 0 || y == 0 || z == 0)) {
        fail(ErrorCode::unsupported,
             "the group size of \"{}\" depends on a constant, so its [numthreads] must stand in the main file, outside "
             "any macro",
             function.getName());
    }
    wrapped.source = fmt::format(
        "{}#line 1\n{}\n\n{}[shader(\"compute\")] [numthreads({})]\nvoid {}({}) {{ {}{}({}); }}\n", disarm,
        separate_calls(source, attributes, "ingot_nothing"), rearm,
        text.empty() ? fmt::format("{}, {}, {}", x, y, z) : std::string(text), WrappedEntryPoint::name, parameters,
        pairs, backward ? fmt::format("bwd_diff({})", function.getName()) : function.getName(), arguments);
    return wrapped;
}

}  // namespace ingot
