// One shader type can need several C++ types, because the room that it has differs: a float3 has 12 bytes as a field,
// and 16 in a std430 array. So each C++ type is made for a type and a size. Gaps are unnamed bit-fields, which
// initializers skip.
#include "cli/header.hpp"

#include "cli/cpp_names.hpp"
#include "cli/failure.hpp"
#include "cli/shader_types.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

namespace ingot::cli {
namespace {

/// Text for a line comment, which a line break would end.
std::string comment_text(std::string text) {
    std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~' || letter == '\\'; }, '?');
    return text;
}

/// "vector<float,3>" becomes "float3", and "cbuffer Globals" becomes "Globals".
std::string short_name(std::string name) {
    constexpr std::string_view vector = "vector<";
    for (std::size_t at = name.find(vector); at != std::string::npos; at = name.find(vector, at + 1)) {
        if (const std::size_t comma = name.find(',', at);
            comma != std::string::npos && (at == 0 || name[at - 1] == '<' || name[at - 1] == ' ')) {
            name.erase(comma, 1).erase(at, vector.size());
        }
    }
    constexpr std::string_view cbuffer = "cbuffer ";
    return name.starts_with(cbuffer) ? name.substr(cbuffer.size()) : name;
}

/// The bytes that a C++ type of the same shape takes.
std::uint32_t natural_size(const DataType& type) {
    return type.kind == TypeKind::sequence    ? type.count * type.element_stride
           : type.kind == TypeKind::structure ? type.stride
                                              : type.size;
}

class HeaderWriter {
public:
    HeaderWriter(std::vector<DataType> types, std::string scope)
        : types_(types.begin(), types.end()), scope_(std::move(scope)) {}

    void add(const ShaderTypes::Use& use) {
        parameter_ = use.parameter;
        const DataType& type = types_[use.type];
        const CppType cpp = spell(use.type, use.stride != 0 ? use.stride : natural_size(type), true);
        for (; !undefined_.empty(); undefined_.pop_front()) {
            define(undefined_.front());
        }
        // A buffer of padded vectors, matrices or arrays has no struct of its own to go by.
        if (type.kind != TypeKind::structure && cpp.is_padded && aliases_.emplace(use.parameter, cpp.name).second) {
            definitions_ += fmt::format("\n/// What \"{}\" holds: {}\nusing {} = {};\n", comment_text(use.parameter),
                                        comment_text(type.name), names_.take(use.parameter + "_element"), cpp.name);
        }
    }

    std::string text() const {
        std::string includes;
        for (const std::string& header : ingot_headers_) {
            includes += fmt::format("#include <ingot/{}.hpp>\n", header);
        }
        return fmt::format(
            "{}{}#include <array>\n#include <cstddef>\n#include <cstdint>\n\ninline namespace {} {{\n{}{}{}\n}}  // "
            "namespace {}\n",
            includes, includes.empty() ? "" : "\n", scope_, declarations_.empty() ? "" : "\n", declarations_,
            definitions_, scope_);
    }

private:
    using Key = std::pair<TypeId, std::uint32_t>;

    struct CppType {
        std::string name;
        std::uint32_t alignment = 1;
        /// Whether it is, or is an array of, a struct that stands in for a padded scalar or sequence.
        bool is_padded = false;
        /// The struct of this header that the name has in it, if any, and where.
        std::string record{};
        std::size_t record_at = 0;
    };
    struct Member {
        CppType type;
        std::uint32_t bytes = 0;
    };
    struct Record {
        std::string name;
        std::uint32_t alignment = 1;
        bool is_begun = false;
        bool is_defined = false;
        bool is_declared = false;
    };

    static CppType within(std::string_view before, CppType inner, std::string_view after) {
        inner.name = fmt::format("{}{}{}", before, inner.name, after);
        inner.record_at += before.size();
        return inner;
    }

    CppType spell_scalar(const DataType& type) {
        constexpr std::array names{"bool",         "std::int8_t",   "std::uint8_t",   "std::int16_t",  "std::uint16_t",
                                   "std::int32_t", "std::uint32_t", "std::int64_t",   "std::uint64_t", "ingot::Half",
                                   "float",        "double",        "ingot::BFloat16"};
        if (type.scalar == ScalarType::f16 || type.scalar == ScalarType::bf16) {
            ingot_headers_.insert("tensor_types");
        }
        return {names.at(static_cast<std::size_t>(type.scalar)), type.size};
    }

    CppType spell_handle(const DataType& type) {
        ingot_headers_.insert("handles");
        CppType handle{"ingot::BindlessIndex"};
        if (type.dimensions == 0) {
            handle = within(type.access == Access::read ? "ingot::HandleRO<" : "ingot::Handle<",
                            spell(type.element, type.element_stride, false), ">");
        }
        handle.alignment = 4;
        return handle;
    }

    /// A C++ type of just `size` bytes. What a handle leads to need not be complete yet.
    CppType spell(TypeId id, std::uint32_t size, bool must_be_complete) {
        const DataType& type = types_[id];
        if (type.kind == TypeKind::structure || size != natural_size(type)) {
            return spell_record({id, size}, must_be_complete);
        }
        if (type.kind == TypeKind::sequence) {
            return within("std::array<", spell(type.element, type.element_stride, must_be_complete),
                          fmt::format(", {}>", type.count));
        }
        return type.kind == TypeKind::handle ? spell_handle(type) : spell_scalar(type);
    }

    CppType spell_record(Key key, bool must_be_complete) {
        const DataType& type = types_[key.first];
        const auto [entry, is_new] = records_.try_emplace(key);
        Record& record = entry->second;
        if (is_new) {
            std::string name = short_name(type.name);
            name += key.second > natural_size(type) ? "_padded" : key.second < natural_size(type) ? "_tight" : "";
            // The same struct in a second layout goes by the parameter that has it.
            record.name = names_.take(
                wanted_names_.insert(name).second ? name : name + "_in_" + (must_be_complete ? parameter_ : "handles"));
        }
        if (must_be_complete) {
            define(key);
        } else if (!record.is_defined && !std::exchange(record.is_declared, true)) {
            declarations_ += fmt::format("struct {};\n", record.name);
            undefined_.push_back(key);
        }
        return {record.name, record.alignment, type.kind != TypeKind::structure, record.name};
    }

    /// In the order of their offsets, and without those that take no room.
    std::vector<Field> fields_of(Key key) {
        const DataType& type = types_[key.first];
        std::vector<Field> fields = type.fields;
        if (type.kind == TypeKind::sequence && key.second < natural_size(type)) {
            // The next field lies in the padding of the last element.
            DataType& first = types_.emplace_back(type);
            const std::uint32_t last = --first.count * first.element_stride;
            fields = {{"first", static_cast<TypeId>(types_.size() - 1), 0}, {"last", type.element, last}};
        } else if (type.kind != TypeKind::structure) {
            if (key.second < type.size) {
                fail("a {} has only {} bytes before the next field; fields that overlap have no C++ struct", type.name,
                     key.second);
            }
            fields = {{"value", key.first, 0}};
        }
        std::erase_if(fields, [&](const Field& field) { return natural_size(types_[field.type]) == 0; });
        std::ranges::stable_sort(fields, {}, &Field::offset);
        return fields;
    }

    /// What comes between `from` and `to`, where the compiler itself would pad only to a multiple of `alignment`.
    static std::string gap(std::uint32_t from, std::uint32_t to, std::uint32_t alignment, CppNames& members) {
        constexpr std::uint32_t most_unnamed_bytes = 256;
        if (align_up(from, alignment) >= to) {
            return "";
        }
        if (to - from > most_unnamed_bytes) {
            return fmt::format("    std::array<std::byte, {}> {}{{}};\n", to - from, members.take("padding"));
        }
        const std::uint32_t bits = (from | to) % 4 == 0 ? 32 : 8;
        std::string text = fmt::format("    std::uint{0}_t : {0}", bits);
        for (from += bits / 8; from < to; from += bits / 8) {
            text += fmt::format(", : {}", bits);
        }
        return text + ";\n";
    }

    /// The fields whose names need no change choose first.
    static std::vector<std::string> name_members(const std::vector<Field>& fields, CppNames& members) {
        std::vector<std::string> names(fields.size());
        for (const bool keeps_name : {true, false}) {
            for (std::size_t i = 0; i < fields.size(); ++i) {
                if (CppNames::is_identifier(fields[i].name) == keeps_name) {
                    names[i] = members.take(fields[i].name);
                }
            }
        }
        return names;
    }

    void define(Key key) {
        Record& record = records_.at(key);
        if (std::exchange(record.is_begun, true)) {
            return;
        }
        const std::uint32_t size = key.second;
        const std::vector<Field> fields = fields_of(key);
        std::vector<Member> members;
        bool is_packed = false;
        for (std::size_t i = 0; i < fields.size(); ++i) {
            const auto& [name, id, offset] = fields[i];
            const std::uint32_t next = i + 1 < fields.size() ? fields[i + 1].offset : size;
            const std::uint32_t bytes = std::min(natural_size(types_[id]), next - std::min(next, offset));
            const CppType& type = members.emplace_back(Member{spell(id, bytes, true), bytes}).type;
            is_packed = is_packed || (offset | size) % type.alignment != 0;
            record.alignment = std::max(record.alignment, type.alignment);
        }
        record.alignment = is_packed ? 1 : record.alignment;

        CppNames scope;
        const std::vector<std::string> names = name_members(fields, scope);
        // A named gap must not hide a member's type.
        for (const Member& member : members) {
            scope.take(member.type.record);
        }
        std::string body;
        std::string assertions = size != 0 ? fmt::format("static_assert(sizeof({}) == {});\n", record.name, size) : "";
        std::uint32_t end = 0;
        for (std::size_t i = 0; i < fields.size(); ++i) {
            auto& [type, bytes] = members[i];
            if (std::ranges::count(names, type.record) != 0) {
                type.name.insert(type.record_at, "::" + scope_ + "::");
            }
            body += gap(end, fields[i].offset, is_packed ? 1 : type.alignment, scope);
            body += fmt::format("    {} {}{{}};{}\n", type.name, names[i],
                                types_[fields[i].type].is_column_major ? "  ///< Its columns." : "");
            assertions +=
                fmt::format("static_assert(offsetof({}, {}) == {});\n", record.name, names[i], fields[i].offset);
            end = fields[i].offset + bytes;
        }
        body += gap(end, size, record.alignment, scope);
        definitions_ += fmt::format("\n{}/// {}, in {} bytes\nstruct {} {{\n{}}};\n{}{}",
                                    is_packed ? "#pragma pack(push, 1)\n" : "", comment_text(types_[key.first].name),
                                    size, record.name, body, is_packed ? "#pragma pack(pop)\n" : "", assertions);
        record.is_defined = true;
    }

    /// A deque, so that references outlast additions.
    std::deque<DataType> types_;
    std::string scope_;
    /// The parameter whose type is being added.
    std::string parameter_;
    CppNames names_;
    std::set<std::string> wanted_names_;
    std::map<Key, Record> records_;
    /// The structs that only handles have led to so far.
    std::deque<Key> undefined_;
    std::set<std::pair<std::string, std::string>> aliases_;
    std::set<std::string> ingot_headers_;
    std::string declarations_;
    std::string definitions_;
};

}  // namespace

std::string header_of(std::span<const Reflection> entries, const std::filesystem::path& shader) {
    ShaderTypes all(entries);
    HeaderWriter writer(std::move(all.types), CppNames().take(shader.stem().string() + ".slang"));
    for (const ShaderTypes::Use& use : all.uses) {
        writer.add(use);
    }
    return fmt::format(
        "// The types of {}, as `ingot compile --header` wrote them. Do not edit this file.\n#pragma once\n\n{}",
        comment_text(shader.filename().string()), writer.text());
}

}  // namespace ingot::cli
