#pragma once

#include "cli/files.hpp"

#include <nlohmann/json.hpp>

namespace ingot::cli {

using Json = nlohmann::ordered_json;

/// Names from drivers and paths need not be UTF-8, so bad bytes are replaced.
inline void write_json(const Json& json) {
    write_output(json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace ingot::cli
