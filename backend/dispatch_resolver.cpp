#include "backend/dispatch_resolver.hpp"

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

/// What work touches when it reaches a buffer through a handle. Even an empty buffer's table entry is read.
BufferSpan reached_span(const ResourceRecord& buffer) {
    return {buffer.storage.get(), buffer.offset, std::max<std::uint64_t>(buffer.size(), 1)};
}

}  // namespace

void DispatchResolver::check_uses(const command::Kernel& kernel) {
    const auto declared = [](const auto& objects, auto handle) {
        return explained([&] { return objects.get(handle).get(); }, [] { return "what it declares that it uses"; });
    };
    for (const SetUse& use : kernel.sets.of(recording_.sets)) {
        job_.see(use.set, *declared(device_.sets, use.set));
    }
    stated_.clear();
    given_.clear();
    for (const BufferUse& use : kernel.buffers.of(recording_.buffers)) {
        const BufferRecord& buffer = job_.see(declared(device_.buffers, use.buffer));
        buffer.check_fits();
        stated_.push_back({&buffer, use.access != Access::read});
    }
    for (const TextureUse& use : kernel.textures.of(recording_.textures)) {
        stated_.push_back({&job_.see(declared(device_.textures, use.texture)), use.access != Access::read});
    }
}

bool DispatchResolver::touch_uses(const command::Kernel& kernel) {
    for (const SetUse& use : kernel.sets.of(recording_.sets)) {
        job_.footprint.touch(*device_.sets.get(use.set), use.access != Access::read);
    }
    bool declares = kernel.sets.count != 0;
    std::ranges::sort(given_);
    for (const Stated& use : stated_) {
        if (!use.is_touched) {
            job_.footprint.touch(reached_span(*use.resource), use.writes);
            declares = declares || !std::ranges::binary_search(given_, use.resource);
        }
    }
    return declares;
}

const PipelineRecord& DispatchResolver::begin(const command::Kernel& kernel) {
    if (!kernel.pipeline) {
        fail(ErrorCode::null_handle, "no pipeline is set");
    }
    check_uses(kernel);
    const auto& pipeline = device_.pipelines.get(kernel.pipeline);
    if (job_.retained != nullptr && (job_.held.empty() || job_.held.back() != pipeline)) {
        job_.held.push_back(pipeline);
    }
    job_.add_label(kernel.label.count != 0 ? recording_.label(kernel) : pipeline->name);
    if (pipeline->takes_context) {
        watch(*pipeline, kernel);
    }
    return *pipeline;
}

bool DispatchResolver::check_groups(Groups groups) const {
    const auto [x, y, z] = device_.adapter.limits.max_groups;
    if (groups.x > x || groups.y > y || groups.z > z) {
        fail(ErrorCode::limit_exceeded, "{} x {} x {} groups are past the device's limit of {} x {} x {}", groups.x,
             groups.y, groups.z, x, y, z);
    }
    return !is_empty(groups);
}

DispatchResolver::Bound DispatchResolver::check_image(const BindingRule& rule, const command::Binding& binding) const {
    if (rule.dimensions == 0) {
        const auto* sampler = std::get_if<Sampler>(&binding);
        if (sampler == nullptr) {
            fail(ErrorCode::type_mismatch, "it takes a sampler");
        }
        const auto is_past = [](auto value, auto last) {
            return static_cast<unsigned>(value) > static_cast<unsigned>(last);
        };
        if (is_past(sampler->filter, Filter::linear) || is_past(sampler->mip_filter, Filter::linear) ||
            is_past(sampler->border, BorderColor::opaque_white) ||
            std::ranges::any_of(sampler->wrap, [&](Wrap wrap) { return is_past(wrap, Wrap::border); })) {
            fail(ErrorCode::invalid_argument, "the sampler has a member that is none of its type's values");
        }
        return {.sampler = sampler};
    }
    const auto* handle = std::get_if<TextureHandle>(&binding);
    const auto* index = std::get_if<BindlessIndex>(&binding);
    if (handle == nullptr && index == nullptr) {
        fail(ErrorCode::type_mismatch, "it takes a texture");
    }
    const TextureRecord& texture =
        job_.see(handle != nullptr ? device_.textures.get(*handle).get() : &device_.slots.texture(*index));
    rule.check(texture, device_.adapter);
    return {.texture = &texture};
}

void DispatchResolver::check_filters(const PipelineRecord& pipeline) const {
    const bool filters = std::ranges::any_of(bound_, [](const Bound& bound) {
        return bound.sampler != nullptr &&
               (bound.sampler->filter == Filter::linear || bound.sampler->mip_filter == Filter::linear);
    });
    for (std::size_t i = 0; filters && i < bound_.size(); ++i) {
        const BindingRule& rule = pipeline.bindings[i];
        const TextureRecord* texture = bound_[i].texture;
        if (texture != nullptr && rule.takes_floats && !rule.writes &&
            !device_.adapter.formats.at(texture->texels().desc.format).linear_filter) {
            fail(ErrorCode::unsupported, "{}: a linear sampler is bound, but {} cannot filter {} ({})", name_of(rule),
                 device_.adapter.name, texture->describe(), to_string(texture->texels().desc.format));
        }
    }
}

DispatchResolver::Bound DispatchResolver::check_binding(const BindingRule& rule,
                                                        const command::Binding& binding) const {
    if ((rule.dimensions != 0 || rule.parameter->kind == ParameterKind::sampler) &&
        !std::holds_alternative<Unbound>(binding)) {
        return check_image(rule, binding);
    }
    const auto checked = [&](const BufferRecord& buffer) {
        rule.check(job_.see(&buffer));
        return Bound{&buffer, {}};
    };
    return std::visit(
        Overloaded{
            [&](BufferHandle handle) { return checked(*device_.buffers.get(handle)); },
            [&](BindlessIndex index) { return checked(device_.slots.buffer(index)); },
            [&](Slice value) {
                if (rule.parameter->kind != ParameterKind::broadcast) {
                    fail(ErrorCode::type_mismatch, "it takes a buffer, but got a value");
                }
                if (value.count < rule.least_size) {
                    fail(ErrorCode::type_mismatch, "it takes {} bytes ({}), but got {}", rule.least_size,
                         rule.type->name, value.count);
                }
                return Bound{nullptr, value.of(recording_.bytes).first(rule.least_size)};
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

void DispatchResolver::check_arguments(const PipelineRecord& pipeline, const command::Arguments& arguments) {
    if (arguments.bindings.count != pipeline.bindings.size()) {
        refuse_count(*pipeline.reflection, false, arguments.bindings.count);
    }
    if (arguments.words.count != pipeline.reflection->word_count) {
        refuse_count(*pipeline.reflection, true, arguments.words.count);
    }
    bound_.clear();
    const command::Binding* binding = arguments.bindings.of(recording_.bindings).data();
    for (const BindingRule& rule : pipeline.bindings) {
        bound_.push_back(explained([&] { return check_binding(rule, *binding++); }, [&] { return name_of(rule); }));
    }
    if (!pipeline.arguments.images.empty()) {
        check_filters(pipeline);
    }
    handled_.clear();
    for (const BindingRule& rule : pipeline.handles) {
        const BindlessIndex index{arguments.words.of(recording_.words)[rule.word]};
        handled_.push_back(
            index ? explained([&] { return check_binding(rule, index).resource(); }, [&] { return name_of(rule); })
                  : nullptr);
    }
    if (pipeline.has_broadcasts) {
        check_broadcasts(pipeline);
    }
}

void DispatchResolver::check_broadcasts(const PipelineRecord& pipeline) const {
    for (std::size_t i = 0; i < bound_.size(); ++i) {
        const BindingRule& broadcast = pipeline.bindings[i];
        const BufferRecord* source = bound_[i].buffer;
        if (source == nullptr || broadcast.parameter->kind != ParameterKind::broadcast || !broadcast.parameter->used) {
            continue;
        }
        const ByteRange read{source->address(), source->address() + broadcast.least_size};
        const auto check = [&](const ResourceRecord* other, const BindingRule& rule) {
            if (other != nullptr && rule.writes && rule.parameter->used &&
                read.overlaps({other->address(), other->address() + other->size()})) {
                fail(ErrorCode::invalid_argument,
                     "{} is a broadcast, which cannot change during a dispatch, but {} can write the same bytes of {}; "
                     "bind views that are apart, or read the value through a buffer",
                     name_of(broadcast), name_of(rule), source->describe());
            }
        };
        for (std::size_t j = 0; j < bound_.size(); ++j) {
            check(bound_[j].buffer, pipeline.bindings[j]);
        }
        for (std::size_t j = 0; j < handled_.size(); ++j) {
            check(handled_[j], pipeline.handles[j]);
        }
    }
}

void DispatchResolver::touch(const PipelineRecord& pipeline, bool heed_stated) {
    const bool reaches_further = pipeline.reflection->reaches_further;
    if (reaches_further && !stated_.empty()) {
        std::ranges::transform(bound_, std::back_inserter(given_), &Bound::resource);
        given_.insert(given_.end(), handled_.begin(), handled_.end());
    }
    const auto writes = [&](const ResourceRecord* resource, const BindingRule& rule) {
        std::optional<bool> stated;
        for (Stated& use : heed_stated ? std::span(stated_) : std::span<Stated>()) {
            if (use.resource == resource) {
                use.is_touched = !reaches_further;
                stated = stated.value_or(false) || use.writes;
            }
        }
        return stated.value_or(rule.writes);
    };
    for (std::size_t i = 0; i < bound_.size(); ++i) {
        const BindingRule& rule = pipeline.bindings[i];
        if (const ResourceRecord* resource = bound_[i].resource(); resource != nullptr && rule.parameter->used) {
            const bool is_one_level = rule.dimensions != 0 && rule.writes;
            const std::uint64_t size = is_one_level ? 1 : rule.least_size != 0 ? rule.least_size : resource->size();
            const bool is_write = writes(resource, rule);
            job_.footprint.touch({resource->storage.get(), resource->offset, size}, is_write);
            work_.access({resource->address(), resource->address() + size}, is_write);
        }
    }
    for (std::size_t i = 0; i < handled_.size(); ++i) {
        if (const ResourceRecord* resource = handled_[i]) {
            job_.footprint.touch(reached_span(*resource), writes(resource, pipeline.handles[i]));
        }
    }
}

void DispatchResolver::encode(const PipelineRecord& pipeline, const command::Kernel& kernel,
                              const command::Arguments& arguments, Work::Bytes root) {
    const ArgumentLayout& layout = pipeline.arguments;
    const auto at = [&](ArgumentLayout::Place place) { return blocks_[place.block] + place.offset; };
    blocks_.assign(1, root);
    for (const ArgumentLayout::Block& block : std::span(layout.blocks).subspan(1)) {
        blocks_.push_back(work_.add_block(block.size));
        if (block.size != 0) {
            work_.link(at(block.address), blocks_.back());
        }
    }
    const Work::Bytes context = pipeline.takes_context ? add_context(pipeline, kernel) : Work::Bytes{};
    for (const ArgumentLayout::Buffer& slot : layout.buffers) {
        std::array<std::uint64_t, 2> words{};
        if (slot.parameter == ArgumentLayout::slot_table) {
            words[0] = device_.slots.memory()->address();
        } else if (slot.parameter == ArgumentLayout::context) {
            work_.link(at(slot.place), context);
        } else if (const Bound& bound = bound_[pipeline.reflection->parameters[slot.parameter].index];
                   bound.buffer != nullptr) {
            words = {bound.buffer->address(), slot.size_unit != 0 ? bound.buffer->size() / slot.size_unit : 0};
        } else if (!bound.value.empty()) {
            const Work::Bytes block = work_.add_block(bound.value.size());
            std::ranges::copy(bound.value, work_.data(block));
            work_.link(at(slot.place), block);
        }
        std::byte* destination = work_.data(at(slot.place));
        std::memcpy(destination, words.data(), 8);
        if (slot.size_unit != 0) {
            std::memcpy(destination + 8, &words[1], 8);
        }
    }
    for (const ArgumentLayout::Image& image : layout.images) {
        const Bound& bound = bound_[pipeline.reflection->parameters[image.parameter].index];
        const std::uint64_t word = bound.texture != nullptr
                                       ? bound.texture->argument
                                       : driver::pack(bound.sampler != nullptr ? *bound.sampler : Sampler{});
        std::memcpy(work_.data(at(image.place)), &word, sizeof word);
    }
    const std::span words = arguments.words.of(recording_.words);
    for (const ArgumentLayout::Value& value : layout.values) {
        std::memcpy(work_.data(at(value.place)), std::as_bytes(words).data() + value.source_offset, value.size);
    }
    for (const ArgumentLayout::Value& value : pipeline.bools) {
        *work_.data(at(value.place)) = static_cast<std::byte>(words[value.source_offset / 4] != 0 ? 1 : 0);
    }
}

driver::Kernel DispatchResolver::finish(const PipelineRecord& pipeline, const command::Kernel& kernel,
                                        Work::Bytes arguments) {
    const bool declares = touch_uses(kernel);
    if (pipeline.reflection->reaches_further && !declares) {
        job_.footprint.touch_undeclared();
    }
    if (pipeline.leaves_its_bindings() || declares) {
        work_.access({}, true);
    }
    return {pipeline.native.get(), arguments.offset, recording_.label(kernel)};
}

driver::Kernel DispatchResolver::encode_one(const PipelineRecord& pipeline, const command::Kernel& kernel,
                                            const command::Arguments& arguments) {
    const Work::Bytes root = work_.add_arguments(pipeline.arguments.blocks[0].size);
    touch(pipeline, true);
    encode(pipeline, kernel, arguments, root);
    return finish(pipeline, kernel, root);
}

void DispatchResolver::add(const command::Direct& dispatch) {
    const PipelineRecord& pipeline = begin(dispatch.kernel);
    check_arguments(pipeline, dispatch.item.arguments);
    // A graph keeps an empty dispatch, so that a change of counts is only a patch.
    if (check_groups(dispatch.item.groups) || job_.retained != nullptr) {
        work_.add(driver::Launch{encode_one(pipeline, dispatch.kernel, dispatch.item.arguments), dispatch.item.groups});
    }
}

void DispatchResolver::add(const command::Indirect& dispatch) {
    const PipelineRecord& pipeline = begin(dispatch.kernel);
    check_arguments(pipeline, dispatch.arguments);
    const BufferRecord& buffer = job_.see(device_.buffers.get(dispatch.counts).get());
    const BufferSpan counts = span_of(buffer, dispatch.offset, sizeof(Groups));
    if (counts.location().offset % 4 != 0) {
        fail(ErrorCode::misaligned,
             "the group counts must start at a multiple of 4, but are at byte {} of the memory of {}", counts.offset,
             buffer.describe());
    }
    // A resident grid reads the counts as its blocks start, some after others have run, so it gets a copy of counts
    // that the dispatch itself may overwrite.
    driver::Location source = counts.location();
    const auto may_write = [&](const Bound& bound) {
        return bound.buffer != nullptr && bound.buffer->storage.get() == counts.storage;
    };
    if (std::ranges::any_of(bound_, may_write) || (pipeline.leaves_its_bindings() && counts.storage->reachable)) {
        source = work_.add_device_scratch(sizeof(Groups));
        work_.copy(counts.location(), source, sizeof(Groups));
    }
    job_.footprint.touch(counts, false);
    work_.access({source.address(), source.address() + sizeof(Groups)}, false);
    const driver::Location refused = work_.add_host_scratch(sizeof(Groups));
    work_.add(driver::IndirectLaunch{encode_one(pipeline, dispatch.kernel, dispatch.arguments), source, refused,
                                     work_.add_device_scratch(sizeof(Groups))});
    job_.own_reports().indirect.push_back(
        {refused.offset, describe_dispatch(recording_.label(dispatch.kernel), pipeline.name)});
}

void DispatchResolver::add(const command::Native& native) {
    check_uses(native.kernel);
    if (!touch_uses(native.kernel)) {
        job_.footprint.touch_undeclared();
    }
    std::vector<driver::Range> buffers;
    buffers.reserve(stated_.size());
    for (const Stated& use : stated_) {
        if (const ResourceRecord& resource = *use.resource; !resource.storage->texels) {
            buffers.push_back({resource.storage->allocation->location() + resource.offset, resource.size()});
        }
    }
    job_.held.push_back(native.callback);
    work_.add_native(*native.callback, std::move(buffers));
}

void DispatchResolver::add(const command::Batch& batch) {
    constexpr std::uint64_t most_groups = (std::uint64_t{1} << 31) - 1;
    const PipelineRecord& pipeline = begin(batch.kernel);
    const std::span items = batch.items.of(recording_.items);
    const std::uint32_t tail = align_up(pipeline.arguments.blocks[0].size, 16);
    driver::BatchLaunch launch{.stride = tail + static_cast<std::uint32_t>(sizeof(driver::BatchTail))};
    const Work::Bytes records = work_.add_arguments(items.size() * launch.stride);

    for (std::size_t i = 0; i < items.size(); ++i) {
        const command::Item& item = items[i];
        const bool runs = explained(
            [&] {
                check_arguments(pipeline, item.arguments);
                return check_groups(item.groups);
            },
            [&] { return fmt::format("item {}", i); });
        if (!runs) {
            continue;
        }
        const std::uint64_t groups = std::uint64_t{item.groups.x} * item.groups.y * item.groups.z;
        if (groups > most_groups - launch.total_groups) {
            fail(ErrorCode::limit_exceeded, "with item {} the batch has more than {} groups", i, most_groups);
        }
        const Work::Bytes record = records + (std::size_t{launch.count} * launch.stride);
        touch(pipeline, false);
        encode(pipeline, batch.kernel, item.arguments, record);
        const driver::BatchTail position{item.groups, launch.total_groups};
        std::memcpy(work_.data(record + tail), &position, sizeof position);
        launch.groups_each = launch.count == 0 || launch.groups_each == groups ? static_cast<std::uint32_t>(groups) : 0;
        launch.total_groups += static_cast<std::uint32_t>(groups);
        ++launch.count;
    }
    if (launch.count != 0) {
        launch.kernel = finish(pipeline, batch.kernel, records);
        launch.records = work_.upload_arguments(records, std::size_t{launch.count} * launch.stride);
        work_.add(launch);
    }
}

}  // namespace ingot
