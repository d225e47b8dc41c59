#include <ingot/dispatch.hpp>

#include "commands/recording.hpp"
#include "runtime/dispatch_parts.hpp"
#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {
namespace {

const char* noun_of(const Parameter& parameter) {
    return parameter.kind == ParameterKind::texture   ? "texture"
           : parameter.kind == ParameterKind::sampler ? "sampler"
                                                      : "buffer";
}

/// The path to the first scalar inside the type that was not set.
std::optional<std::string> first_unset(const Reflection& reflection, TypeId id, const std::vector<bool>& set,
                                       std::size_t offset) {
    const DataType& type = reflection.types[id];
    if (type.kind == TypeKind::scalar || type.kind == TypeKind::handle) {
        return set[offset] ? std::nullopt : std::optional<std::string>("");
    }
    for (const Field& field : type.fields) {
        if (const auto rest = first_unset(reflection, field.type, set, offset + field.offset)) {
            return "." + field.name + *rest;
        }
    }
    for (std::size_t i = 0; i < type.count; ++i) {
        if (const auto rest = first_unset(reflection, type.element, set, offset + (i * type.element_stride))) {
            return i == 0 && rest->empty() ? "" : fmt::format("[{}]{}", i, *rest);
        }
    }
    return std::nullopt;
}

/// Numbers that are copied would be read as garbage by scalars of another kind.
void check_numbers(const Reflection& reflection, std::string_view name, const ParameterPart& part,
                   const detail::ValueBytes& bytes) {
    const DataType* leaf = &reflection.types[part.type];
    while (leaf->kind == TypeKind::sequence) {
        leaf = &reflection.types[leaf->element];
    }
    if (bytes.number_size == 0 || leaf->kind != TypeKind::scalar) {
        return;
    }
    if (bytes.is_float != detail::is_float(leaf->scalar) || bytes.number_size != leaf->size) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" is a {}, but got {}-bit {}; a range is not converted", name,
             reflection.types[part.type].name, 8 * bytes.number_size, bytes.is_float ? "floats" : "integers");
    }
}

template <class Tensors>
void hold(Recording& recording, const Tensors& tensors) {
    for (const auto& [name, memory] : tensors) {
        recording.held.push_back(memory);
    }
}

}  // namespace

ParameterPart find_parameter(const Reflection& reflection, std::string_view name) {
    if (const auto part = reflection.find(name)) {
        return *part;
    }
    std::string names;
    for (const Parameter& parameter : reflection.parameters) {
        names += (names.empty() ? "" : ", ") + parameter.name;
    }
    fail(ErrorCode::extra_binding, "there is no parameter \"{}\"; the shader has {}", name,
         names.empty() ? "none" : names);
}

Dispatch::Dispatch(const ComputePipeline& pipeline)
    : pipeline_(pipeline), bindings_(pipeline.reflection().binding_count) {
    const std::size_t size = std::size_t{4} * pipeline.reflection().word_count;
    words_ = {std::vector<std::byte>(size), std::vector<bool>(size)};
}

void Dispatch::check_not_moved() const {
    const Reflection& reflection = pipeline_.reflection();
    if (bindings_.size() != reflection.binding_count || words_.data.size() != std::size_t{4} * reflection.word_count) {
        fail(ErrorCode::invalid_argument, "it was moved from");
    }
}

template <class Step>
Dispatch& Dispatch::attempt(const Step& step) {
    const Result<void> done = guarded([&] {
        check_not_moved();
        step();
    });
    if (!done && !error_) {
        error_ = done.error();
    }
    return *this;
}

void Dispatch::store(std::string_view name, const ParameterPart& part, std::span<const std::byte> bytes) {
    const Reflection& reflection = pipeline_.reflection();
    const Parameter& parameter = *part.parameter;
    if (parameter.kind != ParameterKind::value && parameter.kind != ParameterKind::broadcast) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a {}; bind one", name, noun_of(parameter));
    }
    const DataType& type = reflection.types[part.type];
    if (bytes.size() != type.size && bytes.size() != type.stride) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes {} bytes ({}), but got {}", name, type.size, type.name,
             bytes.size());
    }
    Bytes* target = &words_;
    std::size_t offset = part.offset;
    if (parameter.kind == ParameterKind::value) {
        offset += std::size_t{4} * parameter.index;
    } else if (target = std::get_if<Bytes>(&bindings_[parameter.index]); target == nullptr) {
        const std::size_t size = reflection.types[parameter.type].size;
        target =
            &bindings_[parameter.index].emplace<Bytes>(Bytes{std::vector<std::byte>(size), std::vector<bool>(size)});
    }
    std::copy_n(bytes.begin(), type.size, target->data.begin() + static_cast<std::ptrdiff_t>(offset));
    std::fill_n(target->set.begin() + static_cast<std::ptrdiff_t>(offset), type.size, true);
}

template <class HandleType>
Dispatch& Dispatch::bind_resource(std::string_view name, HandleType resource, const char* noun) {
    return attempt([&] {
        const ParameterPart part = find_parameter(pipeline_.reflection(), name);
        const DataType& type = pipeline_.reflection().types[part.type];
        if (const auto tensor = held_.find(name); tensor != held_.end()) {
            held_.erase(tensor);
        }
        if (part.parameter->kind != ParameterKind::value && name == part.parameter->name) {
            bindings_[part.parameter->index] = resource;
            return;
        }
        if (type.kind != TypeKind::handle) {
            fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a value ({}), not a {}; set it", name, type.name,
                 noun);
        }
        // An index does not say whose it is, so this is the last chance to notice.
        if (const PipelineHandle own = pipeline_; resource.backend == own.backend && resource.device != own.device) {
            fail(ErrorCode::wrong_device, "parameter \"{}\": the {} belongs to device {}, not to device {}", name, noun,
                 resource.device, own.device);
        }
        const BindlessIndex index = explained([&] { return unwrap(pipeline_.backend().bindless_index(resource)); },
                                              [&] { return fmt::format("parameter \"{}\"", name); });
        store(name, part, std::as_bytes(std::span(&index, 1)));
    });
}

Dispatch& Dispatch::bind(std::string_view name, BufferHandle buffer) { return bind_resource(name, buffer, "buffer"); }

Dispatch& Dispatch::bind(std::string_view name, TextureHandle texture) {
    return bind_resource(name, texture, "texture");
}

Dispatch& Dispatch::bind(std::string_view name, const Sampler& sampler) {
    return attempt([&] {
        const Parameter& parameter = *find_parameter(pipeline_.reflection(), name).parameter;
        if (parameter.kind != ParameterKind::sampler) {
            fail(ErrorCode::type_mismatch, "parameter \"{}\" takes no sampler", name);
        }
        bindings_[parameter.index] = sampler;
    });
}

Dispatch& Dispatch::set_bytes(std::string_view name, const detail::ValueBytes& bytes) {
    return attempt([&] {
        const ParameterPart part = find_parameter(pipeline_.reflection(), name);
        store(name, part, bytes.data);
        check_numbers(pipeline_.reflection(), name, part, bytes);
    });
}

Dispatch& Dispatch::set(std::string_view name, const Value& value) {
    const auto* number = std::get_if<detail::Number>(&detail::contents_of(value));
    return number != nullptr ? set_number(name, *number)
                             : set_bytes(name, std::get<detail::ValueBytes>(detail::contents_of(value)));
}

Dispatch& Dispatch::set_number(std::string_view name, detail::Number number) {
    return attempt([&] {
        const Reflection& reflection = pipeline_.reflection();
        const ParameterPart part = find_parameter(reflection, name);
        const DataType& type = reflection.types[part.type];
        if (type.kind != TypeKind::scalar) {
            fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a {}, not a number", name, type.name);
        }
        const std::optional<std::uint64_t> bits = detail::encode_number(number, type.scalar);
        if (!bits) {
            fail(ErrorCode::type_mismatch, "parameter \"{}\" is a {}, which cannot hold {}", name, type.name,
                 std::visit([](auto value) { return fmt::format("{}", value); }, number));
        }
        store(name, part, std::as_bytes(std::span(&*bits, 1)).first(type.size));
    });
}

Dispatch& Dispatch::uses(ResourceSetHandle set, Access access) {
    sets_.push_back({set, access});
    return *this;
}

Dispatch& Dispatch::uses(BufferHandle buffer, Access access) {
    buffers_.push_back({buffer, access});
    return *this;
}

Dispatch& Dispatch::uses(TextureHandle texture, Access access) {
    textures_.push_back({texture, access});
    return *this;
}

Dispatch& Dispatch::label(std::string_view label) {
    label_ = label;
    return *this;
}

Dispatch& Dispatch::groups(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
    size_ = Groups{x, y, z};
    return *this;
}

Dispatch& Dispatch::threads(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    return attempt([&] {
        const auto along = [&](std::size_t axis, std::uint64_t threads) {
            const std::uint64_t count = divide_up(threads, pipeline_.reflection().group_size.at(axis));
            if (count > UINT32_MAX) {
                fail(ErrorCode::limit_exceeded, "{} threads make {} groups, which is past any device's limit", threads,
                     count);
            }
            return static_cast<std::uint32_t>(count);
        };
        size_ = Groups{along(0, x), along(1, y), along(2, z)};
    });
}

Dispatch& Dispatch::indirect(BufferHandle counts, std::uint64_t offset) {
    size_ = Indirect{counts, offset};
    return *this;
}

Result<void> Dispatch::check() const {
    const Reflection& reflection = pipeline_.reflection();
    const auto unset_part = [&](const Parameter& parameter) -> std::optional<std::string> {
        if (parameter.kind == ParameterKind::value) {
            return first_unset(reflection, parameter.type, words_.set, std::size_t{4} * parameter.index);
        }
        if (const auto* value = std::get_if<Bytes>(&bindings_[parameter.index])) {
            return first_unset(reflection, parameter.type, value->set, 0);
        }
        return std::holds_alternative<Unbound>(bindings_[parameter.index]) ? std::optional<std::string>("")
                                                                           : std::nullopt;
    };
    const auto body = [&] {
        check_not_moved();
        if (error_) {
            throw Failure(*error_);
        }
        for (const Parameter& parameter : reflection.parameters) {
            if (const auto part = parameter.used ? unset_part(parameter) : std::nullopt) {
                fail(ErrorCode::missing_binding, "parameter \"{}{}\" was given nothing", parameter.name, *part);
            }
        }
        if (std::holds_alternative<std::monostate>(size_)) {
            fail(ErrorCode::invalid_argument, "it has no size; call groups, threads or indirect");
        }
    };
    return guarded([&] { explained(body, [&] { return describe_dispatch(label_, pipeline_.name()); }); });
}

std::vector<Binding> Dispatch::bindings() const {
    std::vector<Binding> bindings;
    bindings.reserve(bindings_.size());
    for (const auto& binding : bindings_) {
        bindings.push_back(std::visit(Overloaded{[](const Bytes& value) { return Binding(std::span(value.data)); },
                                                 [](const auto& other) { return Binding(other); }},
                                      binding));
    }
    return bindings;
}

std::vector<std::uint32_t> Dispatch::words() const {
    std::vector<std::uint32_t> words(words_.data.size() / 4);
    std::ranges::copy(words_.data, std::as_writable_bytes(std::span(words)).begin());
    return words;
}

CommandList& CommandList::add(const Dispatch& dispatch) {
    if (const Result<void> checked = dispatch.check(); !checked) {
        recording().refuse(checked.error());
        return *this;
    }
    record([&](Recording& into) {
        hold(into, dispatch.held_);
        set_pipeline(dispatch.pipeline_).bind(dispatch.bindings(), dispatch.words());
    });
    const DispatchOptions options{dispatch.label_, dispatch.sets_, dispatch.buffers_, dispatch.textures_};
    if (const auto* indirect = std::get_if<Dispatch::Indirect>(&dispatch.size_)) {
        return dispatch_indirect(indirect->counts, indirect->offset, options);
    }
    return this->dispatch(std::get<Groups>(dispatch.size_), options);
}

CommandList& CommandList::add_batch(std::span<const Dispatch> dispatches) {
    if (dispatches.empty()) {
        return *this;
    }
    std::vector<std::pair<std::vector<Binding>, std::vector<std::uint32_t>>> arguments;
    std::vector<BatchItem> items;
    std::vector<SetUse> sets;
    std::vector<BufferUse> buffers;
    std::vector<TextureUse> textures;
    const auto declares = [](const Dispatch& dispatch) {
        return !dispatch.sets_.empty() || !dispatch.buffers_.empty() || !dispatch.textures_.empty();
    };
    const Dispatch& first = dispatches.front();
    const auto collect = [&](const Dispatch& dispatch) {
        unwrap(dispatch.check());
        arguments.reserve(dispatches.size());  // The items point into it.
        if (dispatch.pipeline_.handle() != first.pipeline_.handle() ||
            !std::holds_alternative<Groups>(dispatch.size_)) {
            fail(ErrorCode::invalid_argument, "a batch takes only direct dispatches of one pipeline");
        }
        if (declares(dispatch) != declares(first)) {
            fail(ErrorCode::invalid_argument, "either every dispatch of a batch declares what it uses, or none does");
        }
        hold(recording(), dispatch.held_);
        const auto& [bindings, words] = arguments.emplace_back(dispatch.bindings(), dispatch.words());
        items.push_back({bindings, words, std::get<Groups>(dispatch.size_)});
        sets.insert(sets.end(), dispatch.sets_.begin(), dispatch.sets_.end());
        buffers.insert(buffers.end(), dispatch.buffers_.begin(), dispatch.buffers_.end());
        textures.insert(textures.end(), dispatch.textures_.begin(), dispatch.textures_.end());
    };
    for (const Dispatch& dispatch : dispatches) {
        const Result<void> added = guarded(
            [&] { explained([&] { collect(dispatch); }, [&] { return fmt::format("item {}", items.size()); }); });
        if (!added) {
            recording().refuse(added.error());
            return *this;
        }
    }
    return set_pipeline(first.pipeline_).dispatch_batch(items, {first.label_, sets, buffers, textures});
}

}  // namespace ingot
