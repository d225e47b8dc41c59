#pragma once

/// Slang, loaded on first use.

#include <slang.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace ingot {

/// Owns one reference to a Slang object.
template <class T>
class SlangPtr {
public:
    SlangPtr() = default;
    SlangPtr(const SlangPtr&) = delete;
    SlangPtr(SlangPtr&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
    SlangPtr& operator=(const SlangPtr&) = delete;
    SlangPtr& operator=(SlangPtr&& other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }
    ~SlangPtr() {
        if (object_ != nullptr) {
            object_->release();
        }
    }

    T* get() const { return object_; }
    T* operator->() const { return object_; }
    explicit operator bool() const { return object_ != nullptr; }

    /// Empties the pointer, for a call to fill.
    T** out() {
        *this = SlangPtr();
        return &object_;
    }

private:
    T* object_ = nullptr;
};

inline std::string_view text_of(const SlangPtr<ISlangBlob>& blob) {
    return blob ? std::string_view(static_cast<const char*>(blob->getBufferPointer()), blob->getBufferSize()) : "";
}

/// The type's name as source code would spell it.
std::string full_name(slang::TypeReflection& type);

/// Says which library to load. It must come before any other call, and only the first counts.
void choose_slang(const std::filesystem::path& library);
const std::filesystem::path& slang_path();

/// One of the process's two global sessions, which are not thread-safe. The GLSL module takes a second to build.
slang::IGlobalSession& slang_session(bool with_glsl);

/// Adds a file of shaders/builtins to Slang's core module, and returns whether that is new. Each takes some 50 ms, so
/// only a process whose shaders need one has it.
bool add_builtins(slang::IGlobalSession& session, const std::string& name);

}  // namespace ingot
