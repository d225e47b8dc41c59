#include "cli/values.hpp"

#include "cli/array_files.hpp"
#include "cli/arrays.hpp"
#include "cli/failure.hpp"
#include "cli/scalar_text.hpp"
#include "support/text.hpp"

namespace ingot::cli {
namespace {

void load_zeros(Contents& contents, std::uint64_t count) {
    if (count > UINT64_MAX / contents.element.stride) {
        fail("{} elements of {} bytes are past any device's limit", count, contents.element.stride);
    }
    contents.count = count;
    if (contents.destination.quantity == Quantity::one) {
        contents.bytes.resize(contents.element.stride);
    }
}

void load_raw(Contents& contents, const std::string& path) {
    Bytes bytes = read_file(path);
    if (contents.destination.quantity == Quantity::bytes) {
        take_bytes(contents, std::move(bytes));
        return;
    }
    const Element& element = contents.element;
    if (contents.destination.quantity == Quantity::one && bytes.size() == element.size) {
        bytes.resize(element.stride);
    }
    if (bytes.size() % element.stride != 0) {
        fail("{} has {} bytes, which is not a whole number of {}-byte elements ({})", path, bytes.size(),
             element.stride, element.name);
    }
    contents.count = bytes.size() / element.stride;
    contents.bytes = std::move(bytes);
}

/// A handle from outside this process leads nowhere, and a shader that followed it would fault.
void refuse_live_handles(const Contents& contents) {
    contents.element.for_each_leaf([&](const Leaf& leaf) {
        for (std::size_t at = leaf.offset; leaf.is_handle && at < contents.bytes.size();
             at += contents.element.stride) {
            if (const std::uint64_t index = load_bits(contents.bytes, at, leaf.size); index != 0) {
                fail("a handle inside {} can only be given as 0, the null handle, not {}{}", contents.element.name,
                     index, contents.destination.quantity == Quantity::one ? "; bind each part by its own name" : "");
            }
        }
    });
}

}  // namespace

void load_list(Contents& contents, std::string_view list) {
    const Element& element = contents.element;
    const std::vector<std::string_view> items = split_list(list);
    // Items come before the count, so that a word that is no list at all is reported as that.
    Bytes bytes;
    for (std::size_t i = 0; i < items.size();) {
        bytes.resize(bytes.size() + element.stride);
        element.for_each_leaf([&](const Leaf& leaf) {
            if (++i <= items.size()) {
                const auto parse = [&] { return parse_scalar(items[i - 1], leaf.scalar); };
                store_bits(bytes, bytes.size() - element.stride + leaf.offset, leaf.size,
                           items.size() == 1 ? parse() : about(fmt::format("item {}", i), parse));
            }
        });
    }
    contents.count = whole_elements(element, items.size(), "the list");
    contents.bytes = std::move(bytes);
}

Contents load_value(const BindArgument& bind, const Destination& destination) {
    if (bind.form == ValueForm::picture || bind.format || !bind.extents.empty()) {
        fail("it is no texture, so it cannot take {}{}", bind.text,
             bind.form == ValueForm::picture || bind.form == ValueForm::zeros ? "" : " with a size or a format");
    }
    Contents contents{destination, element_of(*destination.reflection, destination.type)};
    if (contents.element.leaves == 0) {
        fail("{} is empty, so it takes no value", contents.element.name);
    }
    switch (bind.form) {
        case ValueForm::npy: take_array(contents, read_array(bind.text), bind.text); break;
        case ValueForm::bin: load_raw(contents, bind.text); break;
        case ValueForm::zeros: load_zeros(contents, bind.count); break;
        case ValueForm::list: load_list(contents, bind.text); break;
        case ValueForm::picture: break;
    }
    if (destination.quantity == Quantity::one && contents.count != 1) {
        fail("it takes one {}, but got {}", contents.element.name, contents.count);
    }
    if (contents.element.has_handles) {
        refuse_live_handles(contents);
    }
    return contents;
}

void print_value(std::string_view name, const Contents& contents, const Printer& print) {
    constexpr std::size_t chunk_size = std::size_t{1} << 16U;
    std::string text = fmt::format("{}:", name);
    for (std::size_t at = 0; at < contents.bytes.size(); at += contents.element.stride) {
        contents.element.for_each_leaf([&](const Leaf& leaf) {
            text += ' ';
            text += format_scalar(load_bits(contents.bytes, at + leaf.offset, leaf.size), leaf.scalar);
            if (text.size() >= chunk_size) {
                print(text);
                text.clear();
            }
        });
    }
    print(text + "\n");
}

}  // namespace ingot::cli
