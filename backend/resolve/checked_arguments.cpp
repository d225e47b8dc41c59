#include "backend/resolve/checked_arguments.hpp"

#include "commands/dispatch_data.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {
namespace {

std::string name_of(const BindingRule& rule) { return fmt::format("parameter \"{}\"", rule.parameter->name); }

[[noreturn]] void refuse_count(const Reflection& reflection, bool words, std::size_t given) {
    const std::size_t wanted = words ? reflection.word_count : reflection.binding_count;
    std::string names;
    for (const Parameter& parameter : reflection.parameters) {
        if ((parameter.kind == ParameterKind::value) == words) {
            names += (names.empty() ? " (" : ", ") + parameter.name;
        }
    }
    fail(given < wanted ? ErrorCode::missing_binding : ErrorCode::extra_binding,
         "the shader takes {} {}{}{}{}, but got {}", wanted, words ? "user word" : "binding", wanted == 1 ? "" : "s",
         names, names.empty() ? "" : ")", given);
}

BufferSpan whole_span(const ResourceRecord& resource) {
    return {resource.storage.get(), resource.offset, resource.size()};
}

}  // namespace

void CheckedArguments::check(const PipelineRecord& pipeline, const ArgumentsView& arguments) {
    if (arguments.bindings.size() != pipeline.bindings.size()) {
        refuse_count(*pipeline.reflection, false, arguments.bindings.size());
    }
    if (arguments.words.size() != pipeline.reflection->word_count) {
        refuse_count(*pipeline.reflection, true, arguments.words.size());
    }
    bound_.clear();
    bound_.reserve(arguments.bindings.size());
    handled_.clear();
    const command::Binding* binding = arguments.bindings.data();
    words_ = arguments.words;
    for (const BindingRule& rule : pipeline.bindings) {
        bound_.push_back(
            explained([&] { return check_binding(rule, *binding++, arguments.bytes); }, [&] { return name_of(rule); }));
    }
    if (!pipeline.arguments.images.empty()) {
        check_filters(pipeline);
    }
    for (const BindingRule& rule : pipeline.handles) {
        if (const BindlessIndex index{words_[rule.word]}) {
            handled_.push_back(
                {explained([&] { return check_binding(rule, index, {}).resource; }, [&] { return name_of(rule); }),
                 &rule});
        }
    }
    if (pipeline.has_broadcasts) {
        check_broadcasts(pipeline);
    }
}

CheckedArguments::Bound CheckedArguments::check_binding(const BindingRule& rule, const command::Binding& binding,
                                                        std::span<const std::byte> bytes) {
    if ((rule.dimensions != 0 || rule.parameter->kind == ParameterKind::sampler) &&
        !std::holds_alternative<Unbound>(binding)) {
        return rule.parameter->table_length != 0 ? check_table(rule, binding, bytes) : check_image(rule, binding);
    }
    const auto checked = [&](const BufferRecord& buffer) {
        rule.check(buffer);
        return Bound{&buffer, whole_span(buffer)};
    };
    return std::visit(
        Overloaded{
            [&](BufferHandle handle) { return checked(resolution_.buffer(handle)); },
            [&](BindlessIndex index) { return checked(resolution_.buffer(index)); },
            [&](const command::BufferWords& words) { return check_words(rule, words); },
            [&](Slice value) {
                if (rule.parameter->kind != ParameterKind::broadcast) {
                    fail(ErrorCode::type_mismatch, "it takes a buffer, but got a value");
                }
                if (value.count < rule.least_size) {
                    fail(ErrorCode::type_mismatch, "it takes {} bytes ({}), but got {}", rule.least_size,
                         rule.type->name, value.count);
                }
                return Bound{.value = value.of(bytes).first(rule.least_size)};
            },
            [](TextureHandle) -> Bound { fail(ErrorCode::type_mismatch, "it takes a buffer, but got a texture"); },
            [](const Sampler&) -> Bound { fail(ErrorCode::type_mismatch, "it takes a buffer, but got a sampler"); },
            [&](Unbound) {
                if (rule.parameter->used) {
                    fail(ErrorCode::missing_binding, "nothing is bound to it");
                }
                return Bound{};
            }},
        binding);
}

// Only the kernels of a group whose count the GPU reads take these. They stand for copies, so a buffer of any kind will
// do.
CheckedArguments::Bound CheckedArguments::check_words(const BindingRule& rule, const command::BufferWords& words) {
    const BufferRecord& buffer = resolution_.buffer(words.buffer);
    const BufferSpan span = span_of(buffer, words.offset, words.size);
    if (span.address() % 4 != 0 || span.size % 4 != 0) {
        fail(ErrorCode::misaligned,
             "a count, and a copy or fill that depends on one, must be whole words at a multiple of 4");
    }
    const auto overlaps = [&](const Bound& other) {
        return other.is_buffer() && other.span.address() < span.address() + span.size &&
               span.address() < other.span.address() + other.span.size;
    };
    if (rule.writes && std::ranges::any_of(bound_, overlaps)) {
        fail(ErrorCode::unsupported, "a copy in a group whose count the GPU reads cannot overlap itself");
    }
    return {&buffer, span};
}

CheckedArguments::Bound CheckedArguments::check_image(const BindingRule& rule, const command::Binding& binding) {
    if (rule.dimensions == 0) {
        const auto* sampler = std::get_if<Sampler>(&binding);
        if (sampler == nullptr) {
            fail(ErrorCode::type_mismatch, "it takes a sampler");
        }
        check_sampler(*sampler);
        return {.sampler = sampler};
    }
    const auto* handle = std::get_if<TextureHandle>(&binding);
    const auto* index = std::get_if<BindlessIndex>(&binding);
    if (handle == nullptr && index == nullptr) {
        fail(ErrorCode::type_mismatch, "it takes a texture");
    }
    const TextureRecord& texture = handle != nullptr ? resolution_.texture(*handle) : resolution_.texture(*index);
    rule.check(texture, resolution_.device().adapter);
    return {.resource = &texture, .span = whole_span(texture), .texture = &texture};
}

CheckedArguments::Bound CheckedArguments::check_table(const BindingRule& rule, const command::Binding& binding,
                                                      std::span<const std::byte> bytes) {
    const auto* handle = std::get_if<BufferHandle>(&binding);
    if (handle != nullptr && rule.dimensions != 0) {
        static const DataType index{.name = "a bindless index"};
        const BufferRecord& buffer = resolution_.buffer(*handle);
        BindingRule{.parameter = rule.parameter, .type = &index, .stride = 4, .alignment = 4}.check(buffer);
        return {&buffer, whole_span(buffer)};
    }
    const auto* elements = std::get_if<Slice>(&binding);
    if (elements == nullptr || elements->count % 4 != 0) {
        fail(ErrorCode::type_mismatch, "it is a table, so bind each element by its name, as in \"{}\"{}",
             element_name(*rule.parameter, 0), rule.dimensions != 0 ? ", or bind a buffer of bindless indices" : "");
    }
    const std::span<const std::byte> words = elements->of(bytes);
    for (std::size_t i = 0; rule.dimensions != 0 && i < words.size() / 4; ++i) {
        BindlessIndex index;
        std::memcpy(&index.bits, &words[4 * i], sizeof index.bits);
        if (index) {
            handled_.push_back({explained([&] { return check_image(rule, index).resource; },
                                          [&] { return fmt::format("element {}", i); }),
                                &rule});
        }
    }
    return {.value = words};
}

void CheckedArguments::check_filters(const PipelineRecord& pipeline) const {
    const bool filters = std::ranges::any_of(bound_, [](const Bound& bound) {
        return bound.sampler != nullptr &&
               (bound.sampler->filter == Filter::linear || bound.sampler->mip_filter == Filter::linear);
    });
    for (std::size_t i = 0; filters && i < bound_.size(); ++i) {
        const BindingRule& rule = pipeline.bindings[i];
        const TextureRecord* texture = bound_[i].texture;
        if (texture != nullptr && rule.texel_type == ChannelType::real && !rule.writes &&
            !resolution_.device().adapter.formats.at(texture->texels().desc.format).linear_filter) {
            fail(ErrorCode::unsupported, "{}: a linear sampler is bound, but {} cannot filter {} ({})", name_of(rule),
                 resolution_.device().adapter.name, texture->describe(), to_string(texture->texels().desc.format));
        }
    }
}

void CheckedArguments::check_broadcasts(const PipelineRecord& pipeline) const {
    for (std::size_t i = 0; i < bound_.size(); ++i) {
        const BindingRule& broadcast = pipeline.bindings[i];
        const ResourceRecord* source = bound_[i].resource;
        if (source == nullptr || broadcast.parameter->kind != ParameterKind::broadcast || !broadcast.parameter->used) {
            continue;
        }
        const auto read = MemoryRegion::in(space::addresses, source->address(), broadcast.least_size);
        const auto check_apart = [&](const ResourceRecord* other, const BindingRule& rule) {
            if (other != nullptr && rule.writes && rule.parameter->used &&
                read.overlaps(MemoryRegion::in(space::addresses, other->address(), other->size()))) {
                fail(ErrorCode::invalid_argument,
                     "{} is a broadcast, which cannot change during a dispatch, but {} can write the same bytes of {}; "
                     "bind views that are apart, or read the value through a buffer",
                     name_of(broadcast), name_of(rule), source->describe());
            }
        };
        for (std::size_t j = 0; j < bound_.size(); ++j) {
            check_apart(bound_[j].resource, pipeline.bindings[j]);
        }
        for (const auto& [resource, rule] : handled_) {
            check_apart(resource, *rule);
        }
    }
}

}  // namespace ingot
