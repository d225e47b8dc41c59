#pragma once

#include "tests/support/harness.hpp"

#include <cstdlib>

namespace ingot::test {

/// Gives the test an empty cache.
class FreshCache : public TemporaryFolder {
public:
    FreshCache() { setenv("INGOT_CACHE_DIR", path().c_str(), 1); }
    FreshCache(const FreshCache&) = delete;
    FreshCache(FreshCache&&) = delete;
    FreshCache& operator=(const FreshCache&) = delete;
    FreshCache& operator=(FreshCache&&) = delete;
    ~FreshCache() { setenv("INGOT_CACHE_DIR", previous_.c_str(), 1); }

private:
    std::string previous_ = variable("INGOT_CACHE_DIR");
};

}  // namespace ingot::test
