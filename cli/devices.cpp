#include "cli/failure.hpp"
#include "cli/json.hpp"
#include "cli/subcommands.hpp"
#include "support/text.hpp"

#include <ingot/registry.hpp>

#include <algorithm>
#include <cstdlib>

namespace ingot::cli {
namespace {

std::string name_of(AdapterType type) {
    switch (type) {
        case AdapterType::discrete_gpu: return "discrete_gpu";
        case AdapterType::integrated_gpu: return "integrated_gpu";
        case AdapterType::virtual_gpu: return "virtual_gpu";
        case AdapterType::cpu: return "cpu";
        case AdapterType::other: break;
    }
    return "other";
}

std::string uuid_text(const std::array<std::uint8_t, 16>& uuid) {
    std::string text;
    for (std::size_t i = 0; i < uuid.size(); ++i) {
        text += fmt::format("{}{:02x}", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid.at(i));
    }
    return text;
}

Json describe(const Capabilities& capabilities) {
    return {{"graphics", capabilities.graphics},
            {"float16", capabilities.float16},
            {"float64", capabilities.float64},
            {"int8", capabilities.int8},
            {"int16", capabilities.int16},
            {"int64", capabilities.int64},
            {"int64_atomics", capabilities.int64_atomics},
            {"float32_atomic_add", capabilities.float32_atomic_add},
            {"wave_operations", capabilities.wave_operations},
            {"f16_matrices", capabilities.f16_matrices},
            {"bf16_matrices", capabilities.bf16_matrices},
            {"texture_handles", capabilities.texture_handles},
            {"shared_memory", capabilities.shared_memory},
            {"shared_timelines", capabilities.shared_timelines},
            {"resize", capabilities.resize == ResizeMethod::in_place ? "in_place" : "copy"}};
}

Json describe(const Limits& limits) {
    return {{"max_groups", limits.max_groups},
            {"max_group_size", limits.max_group_size},
            {"max_group_threads", limits.max_group_threads},
            {"max_groupshared_bytes", limits.max_groupshared_bytes},
            {"wave_size", limits.wave_size},
            {"max_buffer_bytes", limits.max_buffer_bytes},
            {"in_place_resize_bytes", limits.in_place_resize_bytes},
            {"max_texture_size_2d", limits.max_texture_size_2d},
            {"max_texture_size_3d", limits.max_texture_size_3d},
            {"max_texture_handles", limits.max_texture_handles},
            {"max_bindings", limits.max_bindings},
            {"max_words", limits.max_words},
            {"max_contexts", limits.max_contexts}};
}

Json describe(const std::map<TextureFormat, FormatSupport>& formats) {
    Json json = Json::object();
    for (const auto& [format, can] : formats) {
        Json& uses = json[std::string(to_string(format))] = Json::array();
        for (const auto& [name, has] : {std::pair("sample", can.sample),
                                        {"linear_filter", can.linear_filter},
                                        {"store", can.store},
                                        {"load", can.load},
                                        {"render_target", can.render_target}}) {
            if (has) {
                uses.push_back(name);
            }
        }
    }
    return json;
}

Json describe(const AdapterInfo& adapter) {
    return {{"backend", adapter.backend},
            {"index", adapter.index},
            {"name", adapter.name},
            {"vendor", adapter.vendor},
            {"driver", adapter.driver},
            {"type", name_of(adapter.type)},
            {"uuid", uuid_text(adapter.uuid)},
            {"memory_bytes", adapter.memory_bytes},
            {"capabilities", describe(adapter.capabilities)},
            {"limits", describe(adapter.limits)},
            {"formats", describe(adapter.formats)}};
}

std::string line(std::size_t indent, const std::string& key, const Json& value) {
    return fmt::format("{:<28}{}\n", std::string(indent, ' ') + key,
                       value.is_string() ? value.get<std::string>() : value.dump());
}

/// The text comes from the JSON, so that the two always hold the same facts.
std::string text_of(const AdapterInfo& adapter) {
    Json facts = describe(adapter);
    for (const char* in_heading : {"backend", "index", "name"}) {
        facts.erase(in_heading);
    }
    std::string text = fmt::format("{} {}: {}\n", adapter.backend, adapter.index, adapter.name);
    for (const auto& fact : facts.items()) {
        if (!fact.value().is_object()) {
            text += line(2, fact.key(), fact.value());
            continue;
        }
        text += fmt::format("  {}\n", fact.key());
        for (const auto& inner : fact.value().items()) {
            text += line(4, inner.key(), inner.value());
        }
    }
    return text;
}

std::vector<std::string> backends_to_list(const std::string& named) {
    if (!named.empty()) {
        return {named};
    }
    std::vector<std::string> names = backend_names();
    const char* variable = std::getenv("INGOT_BACKEND");
    const std::string chosen = variable != nullptr ? variable : "";
    if (chosen.empty()) {
        return names;
    }
    if (std::ranges::find(names, chosen) == names.end()) {
        fail("there is no backend \"{}\" (from INGOT_BACKEND); there are: {}", chosen, comma_separated(names));
    }
    return {chosen};
}

/// `open_backend` gives a heading, then "<backend>: <reason>" for each that it tried.
std::string reason_in(const Error& error, const std::string& backend) {
    const std::string label = backend + ": ";
    const std::size_t start = error.message.find(label);
    return start == std::string::npos ? error.message : error.message.substr(start + label.size());
}

}  // namespace

void execute(const DevicesArguments& arguments) {
    Json devices = Json::array();
    Json unavailable = Json::array();
    std::string text;
    for (const std::string& name : backends_to_list(arguments.backend)) {
        const auto backend = open_backend({.name = name});
        if (!backend) {
            const std::string reason = reason_in(backend.error(), name);
            report("note", fmt::format("{} is unavailable: {}", name, reason));
            unavailable.push_back({{"backend", name}, {"reason", reason}});
            continue;
        }
        for (const AdapterInfo& adapter : backend.value()->adapters()) {
            devices.push_back(describe(adapter));
            text += (text.empty() ? "" : "\n") + text_of(adapter);
        }
    }
    if (arguments.json) {
        write_json({{"devices", devices}, {"unavailable", unavailable}});
    } else {
        write_output(text);
    }
    if (devices.empty()) {
        fail("no backend could be opened");
    }
}

}  // namespace ingot::cli
