#pragma once

/// Values as MessagePack, for packs, the cache and the compiler process.
///
/// A struct is a map from the names that `INGOT_STORED` gives its members. A reader ignores a name that it does not
/// know, and leaves a member that is missing as it is. An enumeration is its number. A string is `bin`, because paths
/// and messages can have any bytes.

#include "support/failure.hpp"

#include <ingot/number.hpp>

#include <msgpack.hpp>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <span>
#include <tuple>

namespace ingot::stored {

/// Has `names`, and `of`, which ties the members.
template <class T>
struct Members;

/// Every member must be listed, in order, so that none is forgotten when one is added.
#define INGOT_STORED(Type, ...)                                 \
    template <>                                                 \
    struct Members<Type> {                                      \
        static constexpr std::string_view names = #__VA_ARGS__; \
        static auto of(auto& stored_struct) {                   \
            auto& [__VA_ARGS__] = stored_struct;                \
            return std::tie(__VA_ARGS__);                       \
        }                                                       \
    }

template <class T>
concept Struct = requires { Members<T>::names; };
/// A view that is read refers to the bytes that were read.
template <class T>
concept Bytes =
    std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view> || std::is_same_v<T, std::vector<std::byte>>;

/// Calls `visit` with each member's name and the member.
template <class T, class Visit>
void for_each_member(T& value, const Visit& visit) {
    using Own = Members<std::remove_const_t<T>>;
    std::string_view rest = Own::names;
    const auto next = [&] {
        const std::string_view name = rest.substr(0, rest.find(','));
        rest.remove_prefix(std::min(name.size() + 2, rest.size()));
        return name;
    };
    std::apply([&](auto&... members) { (visit(next(), members), ...); }, Own::of(value));
}

class Writer {
public:
    template <class T>
    void add(const T& value) {
        if constexpr (std::is_enum_v<T>) {
            add(static_cast<std::uint32_t>(value));
        } else if constexpr (std::is_arithmetic_v<T>) {
            packer_.pack(value);
        } else if constexpr (Bytes<T>) {
            const auto size = static_cast<std::uint32_t>(value.size());
            packer_.pack_bin(size).pack_bin_body(reinterpret_cast<const char*>(value.data()), size);
        } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
            add(value.native());
        } else if constexpr (std::is_same_v<T, detail::Number>) {
            add(std::pair(value.index(),
                          std::visit([](auto each) { return std::bit_cast<std::uint64_t>(each); }, value)));
        } else if constexpr (Struct<T>) {
            packer_.pack_map(std::tuple_size_v<decltype(Members<T>::of(value))>);
            for_each_member(value, [&](std::string_view name, const auto& member) {
                packer_.pack(name);
                add(member);
            });
        } else if constexpr (std::ranges::range<T>) {
            packer_.pack_array(static_cast<std::uint32_t>(value.size()));
            for (const auto& element : value) {
                add(element);
            }
        } else {
            packer_.pack_array(2);
            add(value.first);
            add(value.second);
        }
    }

    /// What the packer calls.
    void write(const char* data, std::size_t size) { bytes.append(data, size); }

    std::string bytes;

private:
    msgpack::packer<Writer> packer_{*this};
};

inline std::span<const msgpack::object> elements_of(const msgpack::object& from,
                                                    std::optional<std::size_t> count = {}) {
    if (from.type != msgpack::type::ARRAY || count.value_or(from.via.array.size) != from.via.array.size) {
        throw msgpack::type_error();
    }
    return {from.via.array.ptr, from.via.array.size};
}

template <class T>
void convert(const msgpack::object& from, T& value) {
    if constexpr (std::is_enum_v<T>) {
        value = static_cast<T>(from.as<std::underlying_type_t<T>>());
    } else if constexpr (std::is_arithmetic_v<T> || Bytes<T>) {
        from.convert(value);
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
        value = from.as<std::string>();
    } else if constexpr (std::is_same_v<T, detail::Number>) {
        const auto [kind, bits] = from.as<std::pair<std::size_t, std::uint64_t>>();
        value = kind == 0 ? T(std::bit_cast<double>(bits)) : kind == 1 ? T(std::bit_cast<std::int64_t>(bits)) : T(bits);
    } else if constexpr (Struct<T>) {
        if (from.type != msgpack::type::MAP) {
            throw msgpack::type_error();
        }
        const std::span entries(from.via.map.ptr, from.via.map.size);
        for_each_member(value, [&](std::string_view name, auto& member) {
            const auto has_name = [&](const msgpack::object_kv& entry) {
                return entry.key.type == msgpack::type::STR &&
                       std::string_view(entry.key.via.str.ptr, entry.key.via.str.size) == name;
            };
            if (const auto entry = std::ranges::find_if(entries, has_name); entry != entries.end()) {
                convert(entry->val, member);
            }
        });
    } else if constexpr (requires { value.emplace_back(); }) {
        value.clear();
        for (const msgpack::object& element : elements_of(from)) {
            convert(element, value.emplace_back());
        }
    } else if constexpr (std::ranges::range<T>) {
        for (std::size_t i = 0; const msgpack::object& element : elements_of(from, value.size())) {
            convert(element, value[i++]);
        }
    } else {
        convert(elements_of(from, 2)[0], value.first);
        convert(elements_of(from, 2)[1], value.second);
    }
}

template <class... T>
std::string to_bytes(const T&... values) {
    Writer writer;
    (writer.add(values), ...);
    return std::move(writer.bytes);
}

/// Reads one value from the start of `bytes`, and takes it off them. Throws `io_failed`.
template <class T>
T take(std::string_view& bytes) {
    constexpr std::size_t most_elements = std::size_t{1} << 18;
    constexpr std::size_t most_members = 64;
    constexpr std::size_t most_depth = 12;
    // The library sets memory aside for as many elements as the bytes claim.
    const msgpack::unpack_limit limit(std::min(bytes.size(), most_elements), most_members, bytes.size(), bytes.size(),
                                      0, most_depth);
    const auto refer = [](msgpack::type::object_type, std::size_t, void*) { return true; };
    try {
        std::size_t used = 0;
        T value{};
        convert(msgpack::unpack(bytes.data(), bytes.size(), used, refer, nullptr, limit).get(), value);
        bytes.remove_prefix(used);
        return value;
    } catch (const msgpack::unpack_error& error) {
        fail(ErrorCode::io_failed, "it is not the MessagePack that was expected ({})", error.what());
    } catch (const msgpack::type_error&) {
        fail(ErrorCode::io_failed, "one of its values is of the wrong type");
    }
}

template <class T>
T from_bytes(std::string_view bytes) {
    return take<T>(bytes);
}

}  // namespace ingot::stored
