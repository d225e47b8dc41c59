#pragma once

/// The baselines' compilers: the same NVRTC and Slang libraries that Ingot finds, called directly.

#include <ingot/shader_desc.hpp>

#include <slang.h>

#include <memory>
#include <string>

namespace ingot::bench {

/// Compiles CUDA C++ with NVRTC. `architecture` is as in 90 for sm_90.
std::string compile_cubin(const std::string& source, int architecture, FloatMode float_mode = FloatMode::standard);

struct SlangRelease {
    void operator()(ISlangUnknown* object) const { object->release(); }
};
template <class T>
using SlangObject = std::unique_ptr<T, SlangRelease>;

/// Slang's own path to PTX, with its default options. Constructing it is Slang's start-up.
class SlangPtx {
public:
    SlangPtx();

    std::string compile(const std::string& source, const char* entry);

private:
    SlangObject<slang::IGlobalSession> global_;
    SlangObject<slang::ISession> session_;
    int modules_ = 0;
};

}  // namespace ingot::bench
