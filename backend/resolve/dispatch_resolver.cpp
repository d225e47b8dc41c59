#include "backend/resolve/dispatch_resolver.hpp"

#include "support/basics.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {

void DispatchResolver::check_declarations(const DispatchOptions& options) {
    sets_.clear();
    stated_.clear();
    given_.clear();
    const auto declared = [](const auto& find) {
        return explained(find, [] { return "what it declares that it uses"; });
    };
    for (const SetUse& use : options.sets) {
        sets_.emplace_back(declared([&] { return &resolution_.set(use.set); }), use.access != Access::read);
    }
    for (const BufferUse& use : options.buffers) {
        const BufferRecord* buffer = declared([&] { return &resolution_.buffer(use.buffer); });
        buffer->check_fits();
        stated_.push_back({buffer, use.access != Access::read});
    }
    for (const TextureUse& use : options.textures) {
        stated_.push_back({declared([&] { return &resolution_.texture(use.texture); }), use.access != Access::read});
    }
}

void DispatchResolver::begin(PipelineHandle pipeline, const DispatchOptions& options) {
    if (!pipeline) {
        fail(ErrorCode::null_handle, "no pipeline is set");
    }
    check_declarations(options);
    handle_ = pipeline;
    pipeline_ = &resolution_.pipeline(pipeline);
    reaches_further_ = pipeline_->reflection->reaches_further;
    label_ = options.label;
    context_links_.clear();
    reported_.clear();
    work_.add_label(label_.empty() ? pipeline_->name : label_);
}

bool DispatchResolver::check_groups(Groups groups) const {
    const auto [x, y, z] = resolution_.device().adapter.limits.max_groups;
    if (groups.x > x || groups.y > y || groups.z > z) {
        fail(ErrorCode::limit_exceeded, "{} x {} x {} groups are past the device's limit of {} x {} x {}", groups.x,
             groups.y, groups.z, x, y, z);
    }
    return !is_empty(groups);
}

// Work that reaches a buffer through a handle reads its entry in the slot table, even if the buffer is empty.
void DispatchResolver::access_whole(const ResourceRecord& resource, bool writes) {
    Storage& storage = *resource.storage;
    work_.access(&storage, storage.address() + std::min(resource.offset, storage.extent() - 1),
                 std::max<std::uint64_t>(resource.size(), 1), writes);
}

void DispatchResolver::access_parameters(bool heed_stated) {
    const PipelineRecord& pipeline = *pipeline_;
    const std::span bound = arguments_.bound();
    const std::span handled = arguments_.handled();
    if (!stated_.empty() || !sets_.empty()) {
        std::ranges::transform(bound, std::back_inserter(given_), &Bound::resource);
        std::ranges::transform(handled, std::back_inserter(given_), &CheckedArguments::Handled::resource);
    }
    // The host cannot see which textures a buffer of indices leads to.
    const auto is_indices = [&](std::size_t i) { return bound[i].is_buffer() && pipeline.bindings[i].dimensions != 0; };
    for (std::size_t i = 0; i < bound.size(); ++i) {
        reaches_further_ = reaches_further_ || (is_indices(i) && pipeline.bindings[i].parameter->used);
    }
    const auto writes = [&](const ResourceRecord* resource, const BindingRule& rule) {
        std::optional<bool> stated;
        for (Stated& use : heed_stated ? std::span(stated_) : std::span<Stated>()) {
            if (use.resource == resource) {
                use.is_covered = !reaches_further_;
                stated = stated.value_or(false) || use.writes;
            }
        }
        return stated.value_or(rule.writes);
    };
    for (std::size_t i = 0; i < bound.size(); ++i) {
        if (const BindingRule& rule = pipeline.bindings[i]; bound[i].resource != nullptr && rule.parameter->used) {
            const BufferSpan& span = bound[i].span;
            const bool is_one_level = bound[i].texture != nullptr && rule.writes;
            const std::uint64_t size = is_one_level ? 1 : rule.least_size != 0 ? rule.least_size : span.size;
            work_.access(span.storage, span.address(), size, writes(bound[i].resource, rule) && !is_indices(i));
        }
    }
    for (const auto& [resource, rule] : handled) {
        access_whole(*resource, writes(resource, *rule));
    }
}

bool DispatchResolver::access_declarations() {
    for (const auto& [set, writes] : sets_) {
        set->for_each_access(writes, [&](const MemoryAccess& access) { work_.access(access); });
    }
    bool declares = !sets_.empty();
    std::ranges::sort(given_);
    for (const Stated& use : stated_) {
        if (!use.is_covered) {
            access_whole(*use.resource, use.writes);
            declares = declares || !std::ranges::binary_search(given_, use.resource);
        }
    }
    return declares;
}

void DispatchResolver::encode(Work::Bytes root) {
    const PipelineRecord& pipeline = *pipeline_;
    const ArgumentLayout& layout = pipeline.arguments;
    const auto at = [&](ArgumentLayout::Place place) { return blocks_[place.block] + place.offset; };
    const auto bound_to = [&](std::uint32_t parameter) -> const Bound& {
        return arguments_.bound()[pipeline.reflection->parameters[parameter].index];
    };
    blocks_.assign(1, root);
    for (const ArgumentLayout::Block& block : std::span(layout.blocks).subspan(1)) {
        blocks_.push_back(work_.add_block(block.size));
        if (block.size != 0) {
            work_.link(at(block.address), blocks_.back());
        }
    }
    for (const ArgumentLayout::Buffer& slot : layout.buffers) {
        std::array<std::uint64_t, 2> words{};
        if (slot.parameter == ArgumentLayout::slot_table) {
            words[0] = resolution_.slots().memory()->address();
            work_.footprint.add(Footprint::Slots::read);
        } else if (slot.parameter == ArgumentLayout::context) {
            context_links_.push_back(at(slot.place));
            note_given();
        } else if (const Bound& bound = bound_to(slot.parameter); bound.is_buffer()) {
            words = {bound.span.address(), slot.size_unit != 0 ? bound.span.size / slot.size_unit : 0};
        } else if (!bound.value.empty()) {
            const Work::Bytes block = work_.add_block(bound.value.size());
            copy_bytes(bound.value, work_.data(block));
            work_.link(at(slot.place), block);
            words[1] = slot.size_unit != 0 ? bound.value.size() / slot.size_unit : 0;
        }
        std::byte* destination = work_.data(at(slot.place));
        std::memcpy(destination, words.data(), 8);
        if (slot.size_unit != 0) {
            std::memcpy(destination + 8, &words[1], 8);
        }
    }
    for (const ArgumentLayout::Image& image : layout.images) {
        const Bound& bound = bound_to(image.parameter);
        Sampler sampler = bound.sampler != nullptr ? *bound.sampler : Sampler{};
        const auto read =
            std::ranges::find(layout.sampler_words, image.parameter, &ArgumentLayout::SamplerWord::parameter);
        if (read != layout.sampler_words.end()) {
            const auto members = static_cast<std::uint32_t>(driver::pack(sampler));
            std::memcpy(work_.data(at(read->place)), &members, sizeof members);
            if (read->compares) {
                sampler.filter = sampler.mip_filter = Filter::nearest;
            }
        }
        const std::uint64_t word = bound.texture != nullptr ? bound.texture->argument : driver::pack(sampler);
        std::memcpy(work_.data(at(image.place)), &word, sizeof word);
    }
    const std::span words = arguments_.words();
    for (const ArgumentLayout::Value& value : layout.values) {
        std::memcpy(work_.data(at(value.place)), std::as_bytes(words).data() + value.source_offset, value.size);
    }
    for (const ArgumentLayout::Value& value : pipeline.bools) {
        *work_.data(at(value.place)) = static_cast<std::byte>(words[value.source_offset / 4] != 0 ? 1 : 0);
    }
    if (!layout.images.empty()) {
        if (auto formats = pipeline.native->missing_formats(work_.data(root)); !formats.empty()) {
            resolution_.missing.insert({resolution_.share(handle_), std::move(formats)});
        }
    }
}

driver::Kernel DispatchResolver::finish(Work::Bytes arguments) {
    const bool declares = access_declarations();
    if (reaches_further_ && !declares) {
        work_.access({MemoryRegion::everything(), nullptr, true});
    }
    if (pipeline_->takes_context) {
        add_context(declares);
    }
    return {pipeline_->native.get(), arguments.offset, label_};
}

driver::Kernel DispatchResolver::encode_one() {
    const Work::Bytes root = work_.add_arguments(pipeline_->arguments.blocks[0].size);
    access_parameters(true);
    encode(root);
    driver::Kernel kernel = finish(root);
    if (condition_.storage != nullptr) {
        work_.access(condition_.storage, condition_.address(), condition_.size, false);
        kernel.condition = condition_.location();
    }
    return kernel;
}

void DispatchResolver::require(driver::LaunchMode mode) {
    if (!pipeline_->variants.has(mode)) {
        resolution_.missing.insert({resolution_.share(handle_), mode});
    }
}

void DispatchResolver::add_direct(PipelineHandle pipeline, const DispatchOptions& options,
                                  const ArgumentsView& arguments, Groups groups, IfEmpty if_empty) {
    begin(pipeline, options);
    arguments_.check(*pipeline_, arguments);
    if (check_groups(groups) || if_empty == IfEmpty::keep) {
        work_.add(driver::Launch{encode_one(), groups});
    }
}

void DispatchResolver::add_indirect(PipelineHandle pipeline, const DispatchOptions& options,
                                    const ArgumentsView& arguments, const CountsBuffer& counts) {
    begin(pipeline, options);
    arguments_.check(*pipeline_, arguments);
    require(driver::LaunchMode::indirect);
    const BufferRecord& buffer = resolution_.buffer(counts.buffer);
    const BufferSpan span = span_of(buffer, counts.offset, counts.bytes());
    if (span.location().offset % 4 != 0) {
        fail(ErrorCode::misaligned,
             "the {} counts must start at a multiple of 4, but are at byte {} of the memory of {}",
             counts.are_threads ? "thread" : "group", span.offset, buffer.describe());
    }
    OwnedLocation source = span.start();
    const Reflection& reflection = *pipeline_->reflection;
    const auto may_write = [&](const Bound& bound) { return bound.span.storage == span.storage; };
    if (counts.are_threads) {
        source = resolution_.count_kernels->add_groups_for_threads(work_, span, reflection.group_size);
    } else if (std::ranges::any_of(arguments_.bound(), may_write) ||
               ((reflection.uses_handles || reflection.reaches_further) && span.storage->reachable)) {
        // A resident grid reads the counts as its blocks start, some after others have run, so it gets a copy of counts
        // that the dispatch itself may overwrite.
        source = {work_.reserve(Section::scratch, sizeof(Groups))};
        work_.copy(span.start(), source, sizeof(Groups));
    }
    work_.access(source.owner, source.at.address(), sizeof(Groups), false);
    const driver::Kernel kernel = encode_one();
    const driver::Location refused = work_.reserve(Section::reports, sizeof(Groups));
    work_.add(driver::IndirectLaunch{kernel, source.at, refused, work_.reserve(Section::scratch, sizeof(Groups))});
    resolution_.reports.push_back({refused.offset, describe_dispatch(label_, pipeline_->name)});
}

void DispatchResolver::add_batch(const Recording& recording, const command::Batch& batch) {
    constexpr std::uint64_t most_groups = (std::uint64_t{1} << 31) - 1;
    begin(batch.header.pipeline, recording.options(batch.header));
    require(driver::LaunchMode::batch);
    const std::span items = batch.items.of(recording.items);
    const std::uint32_t tail = align_up(pipeline_->arguments.blocks[0].size, 16);
    driver::BatchLaunch launch{.stride = tail + static_cast<std::uint32_t>(sizeof(driver::BatchTail))};
    const Work::Bytes records = work_.add_arguments(items.size() * launch.stride);

    for (std::size_t i = 0; i < items.size(); ++i) {
        const command::Item& item = items[i];
        const bool runs = explained(
            [&] {
                arguments_.check(*pipeline_, recording.view(item.arguments));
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
        access_parameters(false);
        encode(record);
        const driver::BatchTail position{item.groups, launch.total_groups};
        std::memcpy(work_.data(record + tail), &position, sizeof position);
        launch.groups_each = launch.count == 0 || launch.groups_each == groups ? static_cast<std::uint32_t>(groups) : 0;
        launch.total_groups += static_cast<std::uint32_t>(groups);
        ++launch.count;
    }
    if (launch.count != 0) {
        launch.kernel = finish(records);
        launch.records = work_.upload_arguments(records, std::size_t{launch.count} * launch.stride);
        work_.add(launch);
    }
}

void DispatchResolver::declare(const DispatchOptions& options) {
    check_declarations(options);
    if (!access_declarations()) {
        work_.access({MemoryRegion::everything(), nullptr, true});
    }
}

void DispatchResolver::add_native(std::shared_ptr<const NativeCallback> callback, const DispatchOptions& options) {
    declare(options);
    const auto buffers = std::make_shared<std::vector<driver::Range>>();
    for (const Stated& use : stated_) {
        if (const ResourceRecord& resource = *use.resource; !resource.storage->texels) {
            buffers->push_back({resource.storage->allocation->location() + resource.offset, resource.size()});
        }
    }
    work_.add(driver::Native{callback.get(), *buffers});
    work_.held.insert(work_.held.end(), {std::move(callback), buffers});
}

}  // namespace ingot
