#include "algorithms/users_code.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::algorithms {
namespace {

KernelSource probe_of(const Element& element) {
    return KernelSource("probe", {"probe"}).alias("Element", element).needs_users_source();
}

}  // namespace

Element UsersCode::element(const ElementType& type) const {
    if (const auto* scalar = std::get_if<ScalarType>(&type)) {
        return Element::of(*scalar);
    }
    const auto& name = std::get<std::string>(type);
    check_name("the type", name);
    const auto reflection = explained([&] { return engine_.reflect(probe_of({.name = name}), shader_); },
                                      [&] { return fmt::format("the type \"{}\" cannot be used", name); });
    const TypeId id = reflection->find("ingot_elements").value().type;
    const DataType& found = reflection->types[id];
    if (found.kind == TypeKind::scalar && found.name == to_string(found.scalar)) {
        return Element::of(found.scalar);
    }
    Element element{.name = name,
                    .size = found.stride,
                    .alignment = std::max(reflection->view_alignment(id), found.alignment),
                    .is_users = true};
    reflection->for_each_leaf(id, [&](const DataType& leaf, std::uint32_t /*offset*/) {
        const std::uint32_t words = divide_up(leaf.size, 4);
        element.packed_words = align_up(element.packed_words, words) + words;
    });
    return element;
}

Element UsersCode::key(const Element& element, const std::string& function) const {
    if (function.empty()) {
        return element;
    }
    check_function("the key function", function);
    // A name at file scope is hidden by none of the probe's own.
    const auto reflection = explained(
        [&] { return engine_.reflect(probe_of(element).define("PROBED_KEY", "::" + function), shader_); },
        [&] {
            return fmt::format("the key function \"{}\" must take a {} and return a number", function, element.name);
        });
    const auto noted = std::ranges::find_if(reflection->parameters, [](const Parameter& each) {
        return each.used && each.name.starts_with("ingot_keys_of_");
    });
    if (noted == reflection->parameters.end()) {
        fail(ErrorCode::type_mismatch, "the key function \"{}\" never returns a number", function);
    }
    return Element::of(reflection->types[noted->type].scalar);
}

void UsersCode::check_function(std::string_view what, const std::string& name) const {
    check_name(what, name);
    if (shader_ == nullptr) {
        fail(ErrorCode::invalid_argument, "{} is \"{}\", but the options have no shader that could declare it", what,
             name);
    }
}

void UsersCode::check_global(const std::string& name) const {
    if (name.starts_with("ingot_") || !engine_.reflect(probe_of(Element::of(ScalarType::u32)), shader_)->find(name)) {
        fail(ErrorCode::extra_binding, "there is an argument \"{}\", but the shader has no such global", name);
    }
}

}  // namespace ingot::algorithms
