#pragma once

/// Reads the vertices of a PLY file, as text or in either byte order. A fault in the file is a `std::runtime_error`.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <istream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace splats {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    throw std::runtime_error(fmt::format(format, arguments...));
}

class PlyReader {
public:
    /// Reads the header, and skips the elements that come before the vertices.
    explicit PlyReader(std::istream& file) : file_(file) {
        const std::vector<Element> elements = read_header();
        const auto vertices = std::ranges::find(elements, "vertex", &Element::name);
        if (vertices == elements.end()) {
            refuse("the header has no vertex element");
        }
        for (auto earlier = elements.begin(); earlier != vertices; ++earlier) {
            for (std::uint64_t i = 0; i < earlier->count && !earlier->properties.empty(); ++i) {
                read_row(*earlier, i);
            }
        }
        vertices_ = *vertices;
        ends_with_vertices_ =
            std::all_of(vertices + 1, elements.end(), [](const auto& each) { return each.count == 0; });
    }

    /// As the header says. Only reading the vertices shows whether the file has so many.
    std::uint64_t vertex_count() const { return vertices_.count; }

    /// The position of a property in a vertex, or -1.
    std::ptrdiff_t column(std::string_view name) const {
        const auto found = std::ranges::find(vertices_.properties, name, &Property::name);
        return found != vertices_.properties.end() && found->length_type == nullptr
                   ? found - vertices_.properties.begin()
                   : -1;
    }

    /// Returns the next vertex's value of each property. A list gives its length.
    const std::vector<double>& read_vertex() {
        read_row(vertices_, next_vertex_++);
        if (next_vertex_ == vertices_.count && ends_with_vertices_ && !(file_ >> std::ws).eof()) {
            refuse("the file goes on after the {} vertices that its header declares", vertices_.count);
        }
        return row_;
    }

private:
    struct NumberType {
        std::string_view name;
        std::string_view other_name;
        std::size_t size;
    };
    struct Property {
        std::string name;
        const NumberType* type;
        /// Null unless the property is a list.
        const NumberType* length_type;
    };
    struct Element {
        std::string name;
        std::uint64_t count = 0;
        std::vector<Property> properties{};
    };

    static constexpr std::array<NumberType, 8> number_types{{{"char", "int8", 1},
                                                             {"uchar", "uint8", 1},
                                                             {"short", "int16", 2},
                                                             {"ushort", "uint16", 2},
                                                             {"int", "int32", 4},
                                                             {"uint", "uint32", 4},
                                                             {"float", "float32", 4},
                                                             {"double", "float64", 8}}};

    /// The words of the next line that has any. There are none at the end of the file.
    std::vector<std::string> read_words() {
        std::vector<std::string> words;
        while (words.empty() && !file_.eof()) {
            ++line_number_;
            if (!file_.getline(line_.data(), static_cast<std::streamsize>(line_.size())) && !file_.eof()) {
                refuse("line {} cannot be read, or has more than {} bytes", line_number_, line_.size() - 1);
            }
            std::istringstream text(line_.data());
            for (std::string word; text >> word;) {
                words.push_back(word);
            }
        }
        return words;
    }

    template <class Number>
    Number parse(std::string_view word, std::string_view what) const {
        Number number{};
        const char* end = word.data() + word.size();
        const auto [stop, error] = std::from_chars(word.data() + (word.starts_with('+') ? 1 : 0), end, number);
        if (error != std::errc{} || stop != end) {
            refuse("line {}: \"{:.40}\" is not {}", line_number_, word, what);
        }
        return number;
    }

    const NumberType* type_named(const std::string& name) const {
        for (const NumberType& type : number_types) {
            if (name == type.name || name == type.other_name) {
                return &type;
            }
        }
        refuse("line {}: \"{:.40}\" is not a type of PLY", line_number_, name);
    }

    std::vector<Element> read_header() {
        std::vector<std::string> words = read_words();
        if (words.empty()) {
            refuse("the file is empty, or is not text at its start");
        }
        if (words[0] != "ply" && words[0] != "\xef\xbb\xbfply") {
            refuse("the first line is not \"ply\" in ASCII; unpack or convert the file first");
        }
        if (words.size() != 1) {
            refuse("the first line goes on after \"ply\"; each line must end in LF or CR LF");
        }
        std::vector<Element> elements;
        for (words = read_words(); !words.empty() && words[0] != "end_header"; words = read_words()) {
            const bool is_list = words.size() == 5 && words[1] == "list";
            if (words[0] == "format" && words.size() == 3) {
                format_ = words[1];
            } else if (words[0] == "element" && words.size() == 3) {
                elements.push_back({words[1], parse<std::uint64_t>(words[2], "a count")});
            } else if (words[0] == "property" && !elements.empty() && (is_list || words.size() == 3)) {
                elements.back().properties.push_back(
                    {words.back(), type_named(words[words.size() - 2]), is_list ? type_named(words[2]) : nullptr});
            } else if (words[0] != "comment" && words[0] != "obj_info" && !file_.eof()) {
                refuse("line {}: {:?} is not a format, an element, a comment, or a property with a type and one name",
                       line_number_, std::string_view(line_.data()).substr(0, 60));
            }
        }
        if (words.empty()) {
            refuse("the file ends inside its header");
        }
        if (format_ != "ascii" && format_ != "binary_little_endian" && format_ != "binary_big_endian") {
            refuse("the format is \"{:.40}\", not ascii, binary_little_endian or binary_big_endian", format_);
        }
        return elements;
    }

    /// Gives zero at the end of the file.
    double read_binary(const NumberType& type, bool is_big_endian) {
        std::uint64_t bits = 0;
        for (std::size_t i = 0; i < type.size; ++i) {
            const int byte = file_.rdbuf()->sbumpc();
            if (byte == std::istream::traits_type::eof()) {
                file_.setstate(std::ios::failbit);
                return 0;
            }
            bits |= static_cast<std::uint64_t>(byte) << (8 * (is_big_endian ? type.size - 1 - i : i));
        }
        const std::size_t unused_bits = 64 - (8 * type.size);
        switch (type.other_name.front()) {
            case 'u': return static_cast<double>(bits);
            case 'i': return static_cast<double>(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
            default:
                return type.size == 8 ? std::bit_cast<double>(bits)
                                      : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
        }
    }

    void read_row(const Element& element, std::uint64_t index) {
        const bool is_text = format_ == "ascii";
        const bool is_big_endian = format_ == "binary_big_endian";
        const std::vector<std::string> words = is_text ? read_words() : std::vector<std::string>();
        std::size_t used = 0;
        const auto next = [&](const NumberType& type) {
            if (is_text && !words.empty() && used == words.size()) {
                refuse("line {}: there are only {} values, which is too few for a {}", line_number_, used,
                       element.name);
            }
            const double value = !is_text        ? read_binary(type, is_big_endian)
                                 : words.empty() ? 0
                                                 : parse<double>(words[used++], "a number");
            if (is_text ? words.empty() : file_.fail()) {
                refuse("the file ends in {} {} of the {} that its header declares", element.name, index + 1,
                       element.count);
            }
            return value;
        };
        row_.clear();
        for (const Property& property : element.properties) {
            const bool is_list = property.length_type != nullptr;
            row_.push_back(next(is_list ? *property.length_type : *property.type));
            for (std::uint64_t i = 0; is_list && static_cast<double>(i) < row_.back(); ++i) {
                next(*property.type);
            }
        }
        if (used != words.size()) {
            refuse("line {}: there are {} values, but a {} has {}", line_number_, words.size(), element.name, used);
        }
    }

    std::istream& file_;
    std::string format_;
    std::vector<char> line_ = std::vector<char>(65536);
    std::size_t line_number_ = 0;
    Element vertices_;
    bool ends_with_vertices_ = false;
    std::uint64_t next_vertex_ = 0;
    std::vector<double> row_;
};

}  // namespace splats
