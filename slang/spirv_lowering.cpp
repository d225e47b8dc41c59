#include "slang/spirv_lowering.hpp"

#include "slang/spirv_addressing.hpp"
#include "slang/spirv_images.hpp"
#include "slang/spirv_portability.hpp"
#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot {
namespace {

using spirv::Id;
using spirv::Resource;
using Place = ArgumentLayout::Place;

/// Decides where each resource's address goes, and builds the layout that tells the runtime so.
class Planner {
public:
    Planner(const spirv::Module& module, Interface& interface, std::vector<spirv::ImageVariable> images, bool checked)
        : interface_(interface), resources_(spirv::find_resources(module)), images_(std::move(images)) {
        name_resources(module);
        mark_used();
        if (checked) {
            guard_buffers();
        }
        plan_table();
        place_groups();
        place_parameters();
        place_images();
    }

    const std::map<Id, Resource>& resources() const { return resources_; }
    const spirv::AddressTable& table() const { return table_; }
    const ArgumentLayout& layout() const { return layout_; }

private:
    /// Slang names a variable by its path, which may start with namespaces that reflection leaves out.
    /// A byte-addressed buffer is one variable for each type that is loaded from it, all with one binding.
    void name_resources(const spirv::Module& module) {
        std::set<std::string_view> known;
        for (const Group& group : interface_.groups) {
            known.insert(group.variable);
        }
        for (std::size_t i = 0; i < interface_.placements.size(); ++i) {
            const std::string& variable = interface_.placements[i].variable;
            if (interface_.reflection.parameters[i].kind != ParameterKind::value) {
                known.insert(variable);
            }
        }
        for (const auto& [number, placement] : interface_.hidden) {
            known.insert(placement.variable);
        }
        const auto add = [&](Id id, const std::string& path) {
            std::string_view name = path;
            while (!known.contains(name) && name.find('.') != std::string_view::npos) {
                name.remove_prefix(name.find('.') + 1);
            }
            const auto twin = by_name_.find(name);
            const auto binding = [&](Id variable) {
                return std::pair(module.decoration(variable, spv::DecorationDescriptorSet),
                                 module.decoration(variable, spv::DecorationBinding));
            };
            if (!known.contains(name) || (twin != by_name_.end() && binding(twin->second) != binding(id))) {
                fail(ErrorCode::unsupported,
                     "cannot tell which parameter \"{}\" is; give each global a name of its own", path);
            }
            by_name_.emplace(name, id);
        };
        for (const auto& [id, resource] : resources_) {
            add(id, resource.name);
        }
        for (const spirv::ImageVariable& image : images_) {
            add(image.id, image.name);
        }
    }

    Resource* find(const std::string& variable) {
        const auto id = by_name_.find(variable);
        const auto resource = id != by_name_.end() ? resources_.find(id->second) : resources_.end();
        return resource != resources_.end() ? &resource->second : nullptr;
    }

    void mark_used() {
        std::vector<bool> used(interface_.global_count);
        const auto mark = [&](const Placement& placement, bool is_used) {
            if (placement.global && is_used) {
                used[*placement.global] = true;
            }
        };
        for (std::size_t i = 0; i < interface_.placements.size(); ++i) {
            const Placement& placement = interface_.placements[i];
            const Parameter& parameter = interface_.reflection.parameters[i];
            if (parameter.kind != ParameterKind::value) {
                mark(placement, by_name_.contains(placement.variable));
            } else if (const Resource* block = find(interface_.groups[placement.group].variable)) {
                // A struct that also holds buffers is one member, which starts at its first value.
                mark(placement, placement.group != Group::globals || block->used_whole ||
                                    block->member_offsets.contains(placement.offset));
            }
        }
        for (const auto& [number, placement] : interface_.hidden) {
            mark(placement, find(placement.variable) != nullptr);
        }
        interface_.mark_used(used);
    }

    void guard_buffers() {
        for (std::size_t i = 0; i < interface_.placements.size(); ++i) {
            const ParameterKind kind = interface_.reflection.parameters[i].kind;
            auto [variable, end] = by_name_.equal_range(interface_.placements[i].variable);
            for (; variable != end && (kind == ParameterKind::buffer || kind == ParameterKind::byte_buffer);
                 ++variable) {
                Resource& resource = resources_.at(variable->second);
                resource.is_guarded = resource.asks_length = true;
                table_.sink_word = 0;
                table_.words = 1;
            }
        }
    }

    /// The entry point's values stay in the push constants if they fit, and the table joins them if it fits too.
    void plan_table() {
        const Group& entry = interface_.groups[Group::entry];
        const Resource* values = find(entry.variable);
        const auto pushed =
            std::ranges::count_if(resources_, [](const auto& each) { return each.second.is_push_constant; });
        if (values != nullptr && values->is_push_constant && pushed == 1 && !values->used_whole &&
            entry.size + 8 <= push_constant_bytes) {
            table_.kept_variable = by_name_.find(entry.variable)->second;
            table_.offset = align_up(entry.size, 8);
            resources_.erase(table_.kept_variable);
        }
        for (auto& [id, resource] : resources_) {
            resource.first_word = table_.words;
            table_.words += resource.entry_words() * std::max(resource.array_length, 1U);
            // Push constants cannot be indexed per thread.
            table_.in_memory = table_.in_memory || resource.array_length != 0;
        }
        table_.in_memory = table_.in_memory || table_.offset + (8 * table_.words) > push_constant_bytes;
        layout_.blocks.push_back({table_.offset + (8 * (table_.in_memory ? 1 : table_.words)), {}});
        if (table_.in_memory) {
            layout_.blocks.push_back({8 * table_.words, {0, table_.offset}});
        }
    }

    Place entry_of(const Resource& resource, std::uint32_t element) const {
        const std::uint32_t offset = 8 * (resource.first_word + (element * resource.entry_words()));
        return table_.in_memory ? Place{1, offset} : Place{0, table_.offset + offset};
    }

    void place_groups() {
        group_blocks_.resize(interface_.groups.size());
        if (table_.kept_variable != 0) {
            group_blocks_[Group::entry] = 0;
        }
        for (std::size_t i = 0; i < interface_.groups.size(); ++i) {
            const Group& group = interface_.groups[i];
            if (Resource* resource = find(group.variable)) {
                resource->alignment = 16;
                group_blocks_[i] = static_cast<std::uint32_t>(layout_.blocks.size());
                layout_.blocks.push_back({group.size, entry_of(*resource, group.element)});
            }
        }
    }

    void place_parameters() {
        const Reflection& reflection = interface_.reflection;
        for (std::uint32_t i = 0; i < reflection.parameters.size(); ++i) {
            const Parameter& parameter = reflection.parameters[i];
            const Placement& placement = interface_.placements[i];
            if (parameter.kind == ParameterKind::value) {
                if (const auto block = group_blocks_[placement.group]) {
                    interface_.place_value(parameter, {*block, placement.offset}, layout_);
                }
                continue;
            }
            if (parameter.kind == ParameterKind::texture || parameter.kind == ParameterKind::sampler) {
                continue;
            }
            for (auto [variable, end] = by_name_.equal_range(placement.variable); variable != end; ++variable) {
                Resource& resource = resources_.at(variable->second);
                resource.alignment = reflection.view_alignment(parameter.type);
                layout_.buffers.push_back(
                    {i, entry_of(resource, placement.element), resource.asks_length ? resource.stride : 0});
            }
        }
        for (const auto& [number, placement] : interface_.hidden) {
            Resource& resource = *find(placement.variable);
            resource.alignment = 16;
            layout_.buffers.push_back({number, entry_of(resource, 0), 0});
        }
        if (table_.sink_word) {
            layout_.buffers.push_back({ArgumentLayout::sink, entry_of({.first_word = *table_.sink_word}, 0), 0});
        }
    }

    void place_images() {
        for (const spirv::ImageVariable& image : images_) {
            const std::string& name =
                std::ranges::find(by_name_, image.id, [](const auto& each) { return each.second; })->first;
            const auto placement = std::ranges::find(interface_.placements, name, &Placement::variable);
            layout_.images.push_back({static_cast<std::uint32_t>(placement - interface_.placements.begin()),
                                      {0, layout_.blocks[0].size},
                                      image.loads});
            layout_.blocks[0].size += 8;
        }
    }

    Interface& interface_;
    std::map<Id, Resource> resources_;
    std::vector<spirv::ImageVariable> images_;
    std::multimap<std::string, Id, std::less<>> by_name_;
    spirv::AddressTable table_;
    std::vector<std::optional<std::uint32_t>> group_blocks_;
    ArgumentLayout layout_;
};

}  // namespace

void lower_spirv(std::string_view slang_code, FloatMode float_mode, Interface& interface, CompiledShader& result) {
    spirv::Module module(std::as_bytes(std::span(slang_code)));
    spirv::expand_logical_copies(module);
    if (float_mode == FloatMode::unfused) {
        spirv::forbid_contraction(module);
    }
    const Planner plan(module, interface, spirv::bind_images(module), result.target.checked);
    spirv::address_resources(module, plan.resources(), plan.table());
    for (spirv::Instruction& instruction : module.preamble) {
        if (instruction.op == spv::OpSource) {
            instruction.words[0] = spv::SourceLanguageUnknown;  // Validators older than Slang refuse its number.
        } else if (instruction.op == spv::OpEntryPoint) {
            result.symbol = reinterpret_cast<const char*>(&instruction.words[2]);
        }
    }
    result.code = module.assemble();
    result.arguments = plan.layout();
}

}  // namespace ingot
