#pragma once

/// Compile jobs and their results as bytes, for the cache and the compiler process. Only the same build reads them.

#include "slang/compile_job.hpp"
#include "slang/ir/thread_accesses.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <bit>

namespace ingot {

/// Lists a type's members for both `Writer` and `Reader`.
template <class Archive, class T>
void members(Archive& archive, T& value) {
    if constexpr (std::is_same_v<T, CompiledShader>) {
        archive(value.target, value.code, value.symbol, value.reflection, value.arguments, value.cuda_source,
                value.capabilities, value.groupshared_bytes, value.atomic_features, value.matrix_forms,
                value.print_formats, value.warnings, value.analysis);
    } else if constexpr (std::is_same_v<T, ThreadAccesses>) {
        archive(value.obstacle, value.digest, value.terms, value.accesses, value.listed, value.measured);
    } else if constexpr (std::is_same_v<T, FusedPart>) {
        archive(value.shader, value.shader.folder, value.options, value.digest, value.shape.is_guarded,
                value.shape.kept, value.shape.positions);
    } else if constexpr (std::is_same_v<T, ShaderDesc>) {
        archive(value.source, value.path, value.options);
    } else if constexpr (std::is_same_v<T, PipelineOptions>) {
        archive(value.entry, value.float_mode, value.bounds_checks, value.resident_groups, value.backward);
    } else if constexpr (std::is_same_v<T, CompileTarget>) {
        archive(value.format, value.architecture, value.checked, value.keeps_denormals, value.keeps_specials,
                value.rounds_to_nearest, value.loads_speculatively, value.ends_long_loops, value.cuda_version);
    } else if constexpr (std::is_same_v<T, Reflection>) {
        archive(value.entry, value.group_size, value.parameters, value.types, value.binding_count, value.word_count,
                value.uses_handles, value.reaches_further, value.not_portable);
    } else if constexpr (std::is_same_v<T, Parameter>) {
        archive(value.name, value.kind, value.type, value.access, value.index, value.words, value.used,
                value.dimensions, value.layered, value.cube, value.has_atomics, value.table_length, value.is_global);
    } else if constexpr (std::is_same_v<T, DataType>) {
        archive(value.name, value.kind, value.size, value.alignment, value.stride, value.scalar, value.element,
                value.count, value.element_stride, value.fields, value.access, value.dimensions, value.is_column_major,
                value.widest_vector, value.layered, value.cube);
    } else if constexpr (std::is_same_v<T, Field>) {
        archive(value.name, value.type, value.offset);
    } else if constexpr (std::is_same_v<T, ArgumentLayout>) {
        archive(value.blocks, value.buffers, value.values, value.images, value.sampler_words);
    } else if constexpr (std::is_same_v<T, ArgumentLayout::SamplerWord>) {
        archive(value.parameter, value.place, value.compares);
    } else if constexpr (std::is_same_v<T, ArgumentLayout::Image>) {
        archive(value.parameter, value.place, value.loads);
    } else if constexpr (std::is_same_v<T, CompileJob>) {
        archive(value.kind, value.revision, value.folder, value.slang, value.nvrtc, value.shader, value.target,
                value.options, value.formats, value.parts);
    } else if constexpr (std::is_same_v<T, CompileOutcome>) {
        archive(value.failed, value.error.code, value.error.message, value.shader, value.dependencies);
    } else if constexpr (std::is_same_v<T, ShaderOptions>) {
        archive(value.search_paths, value.defines, value.optimization, value.layout, value.matrix_layout,
                value.constants);
    } else if constexpr (std::is_same_v<T, detail::Number>) {
        std::size_t kind = value.index();
        auto bits = std::visit([](auto number) { return std::bit_cast<std::uint64_t>(number); }, value);
        archive(kind, bits);
        value = kind == 0 ? T(std::bit_cast<double>(bits)) : kind == 1 ? T(std::bit_cast<std::int64_t>(bits)) : T(bits);
    } else if constexpr (std::is_same_v<T, Define> || std::is_same_v<T, Constant>) {
        archive(value.name, value.value);
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
        std::string text = value.string();
        archive(text);
        value = text;
    } else {
        archive(value.first, value.second);
    }
}

/// Stores or loads values in order. `Side` moves the raw bytes and the lengths.
template <class Side>
class Archive : public Side {
public:
    using Side::Side;

    template <class... T>
    void operator()(T&... values) {
        (transfer(values), ...);
    }

private:
    template <class T>
    void transfer(T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            auto byte = static_cast<unsigned char>(value);
            this->raw(&byte, 1);
            value = byte != 0;
        } else if constexpr (std::has_unique_object_representations_v<T>) {
            this->raw(&value, sizeof value);
        } else if constexpr (requires { value.resize(0); }) {
            value.resize(this->length(value.size()));
            if constexpr (std::has_unique_object_representations_v<typename T::value_type>) {
                this->raw(value.data(), value.size() * sizeof(typename T::value_type));
            } else {
                std::ranges::for_each(value, [&](auto& element) { transfer(element); });
            }
        } else {
            members(*this, value);
        }
    }
};

struct Writer {
    std::string bytes;

    void raw(const void* data, std::size_t size) {
        if (size != 0) {
            bytes.append(static_cast<const char*>(data), size);
        }
    }
    std::size_t length(std::size_t size) {
        raw(&size, sizeof size);
        return size;
    }
};

class Reader {
public:
    explicit Reader(std::string_view bytes) : bytes_(bytes) {}

    void raw(void* data, std::size_t size) {
        expect(size);
        bytes_.remove_prefix(bytes_.copy(static_cast<char*>(data), size));
    }
    std::size_t length(std::size_t size) {
        raw(&size, sizeof size);
        expect(size);
        return size;
    }

private:
    void expect(std::size_t size) const {
        if (size > bytes_.size()) {
            fail(ErrorCode::io_failed, "the stored shader is cut short");
        }
    }

    std::string_view bytes_;
};

}  // namespace ingot
