#include "slang/front/constants.hpp"

#include "support/failure.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>

namespace ingot {
namespace {

std::string number_text(const Constant& constant) {
    return std::visit([](auto number) { return fmt::format("{}", number); }, constant.value);
}

std::uint64_t constant_bits(const Constant& constant, ScalarType type) {
    const std::optional<std::uint64_t> bits = detail::encode_number(constant.value, type);
    if (!bits) {
        fail(ErrorCode::type_mismatch, "constant \"{}\" is a {}, which cannot hold {}", constant.name, to_string(type),
             number_text(constant));
    }
    return *bits;
}

std::string constant_literal(const Constant& constant, ScalarType type) {
    const std::uint64_t bits = constant_bits(constant, type);
    const auto number = std::visit([](auto each) { return static_cast<double>(each); }, constant.value);
    if (type == ScalarType::boolean) {
        return bits != 0 ? "true" : "false";
    }
    if (!detail::is_float(type)) {
        return number >= 0
                   ? fmt::format("{}({}ull)", to_string(type), bits)
                   : fmt::format("{}({}ll)", to_string(type),
                                 std::visit([](auto each) { return static_cast<std::int64_t>(each); }, constant.value));
    }
    if (!std::isfinite(number)) {
        fail(ErrorCode::invalid_argument, "the link-time constant \"{}\" must be finite, not {}", constant.name,
             number);
    }
    return fmt::format("{}({:.17e}l)", to_string(type), number);
}

void find_link_time(slang::DeclReflection& scope, const std::string& prefix, const std::vector<Constant>& given,
                    LinkTimeConstants& found) {
    using DeclKind = slang::DeclReflection::Kind;
    for (slang::DeclReflection* child : scope.getChildren()) {
        if (child->getKind() == DeclKind::Namespace) {
            find_link_time(*child, prefix + child->getName() + "::", given, found);
        } else if (child->getKind() == DeclKind::Unsupported) {
            find_link_time(*child, prefix, given, found);  // A file that the module includes.
        }
        slang::VariableReflection* variable = child->getKind() == DeclKind::Variable ? child->asVariable() : nullptr;
        if (variable == nullptr || variable->findModifier(slang::Modifier::Extern) == nullptr ||
            variable->findModifier(slang::Modifier::Static) == nullptr ||
            variable->getType()->getKind() != slang::TypeReflection::Kind::Scalar) {
            continue;
        }
        const std::string name = prefix + variable->getName();
        const auto constant = std::ranges::find(given, name, &Constant::name);
        if (constant != given.end() && std::ranges::count(found.names, name) == 0) {
            const ScalarType type = scalar_of(*variable->getType());
            const std::string line = fmt::format("export static const {} {} = {};", to_string(type),
                                                 variable->getName(), constant_literal(*constant, type));
            found.source += prefix.empty()
                                ? line + '\n'
                                : fmt::format("namespace {} {{ {} }}\n", prefix.substr(0, prefix.size() - 2), line);
        }
        found.names.push_back(name);
    }
}

}  // namespace

LinkTimeConstants link_time_constants(slang::ISession& session, const std::vector<Constant>& given) {
    LinkTimeConstants found;
    for (SlangInt i = 0; !given.empty() && i < session.getLoadedModuleCount(); ++i) {
        find_link_time(*session.getLoadedModule(i)->getModuleReflection(), "", given, found);
    }
    return found;
}

std::map<std::uint32_t, std::uint64_t> specialization_values(const std::vector<SpecializationConstant>& constants,
                                                             const LinkTimeConstants& link_time,
                                                             const std::vector<Constant>& given) {
    std::map<std::uint32_t, std::uint64_t> values;
    for (const Constant& constant : given) {
        std::vector<std::string> names = link_time.names;
        bool is_known = std::ranges::count(names, constant.name) != 0;
        bool is_repeated = std::ranges::count(given, constant.name, &Constant::name) > 1;
        for (const SpecializationConstant& own : constants) {
            names.push_back(fmt::format("{} (ID {})", own.name, own.id));
            if (own.name == constant.name || std::to_string(own.id) == constant.name) {
                is_known = true;
                const std::uint64_t bits = constant_bits(constant, own.type);
                is_repeated = is_repeated || values.try_emplace(own.id, bits).first->second != bits;
            }
        }
        if (!is_known) {
            fail(ErrorCode::invalid_argument,
                 "there is no specialization or link-time constant \"{}\"; the shader has {}", constant.name,
                 names.empty() ? "none" : comma_separated(names));
        }
        if (is_repeated) {
            fail(ErrorCode::invalid_argument, "constant \"{}\" is given twice", constant.name);
        }
    }
    return values;
}

}  // namespace ingot
