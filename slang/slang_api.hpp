#pragma once

/// Slang, loaded on first use.

#include <slang.h>

#include <mutex>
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

/// Names the Slang library that would be loaded, without loading it.
const std::string& slang_identity();

/// The process's one global session. It is not thread-safe, so using it means holding `mutex`. It is never destroyed,
/// because Slang's destructors crash under a compile that is still running at exit.
struct SlangCompiler {
    std::mutex mutex;
    slang::IGlobalSession* session = nullptr;
    /// Slang's own CUDA prelude; the session emits none.
    std::string cuda_prelude;
};

SlangCompiler& slang_compiler();

}  // namespace ingot
