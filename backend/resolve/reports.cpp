#include "backend/resolve/reports.hpp"

#include "support/log.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace ingot {
namespace {

template <class T>
T read_at(driver::Location place) {
    T value;
    std::memcpy(&value, place.memory->host() + place.offset, sizeof value);
    return value;
}

/// A print is one of these, whose `tag` counts it and those that follow, and then one for each scalar.
struct Printed {
    std::uint32_t tag;
    std::uint32_t low;
    std::uint32_t high;
};

using Scalar = std::variant<std::int64_t, std::uint64_t, float, double, bool>;

Scalar scalar_of(Printed printed) {
    const std::uint64_t bits = (std::uint64_t{printed.high} << 32) | printed.low;
    switch (printed.tag & 0xff) {
        case 0: return static_cast<std::int64_t>(bits);
        case 1: return bits;
        case 2: return std::bit_cast<float>(printed.low);
        case 3: return std::bit_cast<double>(bits);
        default: return bits != 0;
    }
}

/// Takes the next value off `values`. A vector's format applies to each of its scalars.
std::string format_value(std::string_view field, std::span<const Printed>& values) {
    const std::size_t count = values.empty() ? 1 : 1 + (values[0].tag >> 8);
    if (count > values.size()) {
        throw fmt::format_error("there are too few values");
    }
    std::string text;
    for (const Printed printed : values.first(count)) {
        text += (text.empty() ? "" : ", ") +
                std::visit([&](auto value) { return fmt::format(fmt::runtime(field), value); }, scalar_of(printed));
    }
    values = values.subspan(count);
    return count == 1 ? text : "(" + text + ")";
}

std::string format_print(std::string_view format, std::span<const Printed> values) {
    std::string text;
    for (std::size_t at = 0; at < format.size(); ++at) {
        const bool is_brace = format[at] == '{' || format[at] == '}';
        const bool is_doubled = is_brace && format.substr(at + 1).starts_with(format[at]);
        if (format[at] == '{' && !is_doubled) {
            const std::size_t end = std::min(format.find('}', at), format.size());
            text += format_value(format.substr(at, end + 1 - at), values);
            at = end;
        } else {
            text += format[at];
            at += is_doubled ? 1 : 0;
        }
    }
    if (!values.empty()) {
        throw fmt::format_error("there are too many values");
    }
    return text;
}

void log_prints(std::span<const Report> reports, const ReportMemory& memory) {
    const auto taken = read_at<std::uint32_t>(memory.prints);
    std::vector<Printed> all(std::min(taken, print_words) / 3);
    std::copy_n(memory.prints.memory->host() + memory.prints.offset + 8, all.size() * sizeof(Printed),
                std::as_writable_bytes(std::span(all)).begin());
    // An unchecked shader may have written anything here.
    for (std::span<const Printed> rest = all; !rest.empty() && rest[0].tag - 1 < rest.size();
         rest = rest.subspan(rest[0].tag)) {
        const std::uint32_t offset = rest[0].low - static_cast<std::uint32_t>(memory.address);
        const auto found = std::ranges::lower_bound(reports, offset, {}, &Report::offset);
        if (found == reports.end() || found->offset != offset || !found->pipeline) {
            break;
        }
        const Report& dispatch = *found;
        const auto format = dispatch.pipeline->print_formats.find(rest[0].high);
        const std::string_view text =
            format != dispatch.pipeline->print_formats.end() ? format->second : std::string_view();
        try {
            log(LogLevel::print, format_print(text, rest.subspan(1, rest[0].tag - 1)));
        } catch (const fmt::format_error& error) {
            log(LogLevel::warning, fmt::format("{} cannot print \"{}\": {}", dispatch.name, text, error.what()));
        }
    }
    if (taken > print_words) {
        log(LogLevel::warning,
            fmt::format("a submission printed more than {} bytes; the rest is lost", 4 * print_words));
    }
}

/// The parameters that were given what the fault names, or else what kind of thing that is.
std::string name_resource(const SlotTable& slots, const Report& dispatch, const ShaderFault& fault) {
    const Reflection& reflection = *dispatch.pipeline->reflection;
    const bool is_bound = !fault.handle && fault.kind != ShaderFault::Kind::null;
    if (is_bound && fault.kind == ShaderFault::Kind::texel && fault.address - 1 < reflection.parameters.size()) {
        return fmt::format("parameter \"{}\"", reflection.parameters[fault.address - 1].name);
    }
    std::string what;
    for (const Report::Given& given : dispatch.given) {
        const std::uint64_t unit =
            given.parameter->kind == ParameterKind::buffer ? reflection.types[given.parameter->type].stride : 1;
        const std::string name = fmt::format("parameter \"{}\"", given.parameter->name);
        const bool matches = is_bound ? given.key == fault.address && given.size / unit == fault.length
                                      : given.key == fault.handle.bits && given.parameter->kind == ParameterKind::value;
        if (matches && what.find(name) == std::string::npos) {
            what += (what.empty() ? "" : " or ") + name;
        }
    }
    what = !what.empty() ? what : is_bound ? "a bound buffer" : "a handle from memory";
    const ResourceRecord* resource = slots.find(fault.handle);
    return resource != nullptr ? fmt::format("{} ({})", what, resource->describe()) : what;
}

std::string describe_fault(const SlotTable& slots, const Report& dispatch, std::string_view name,
                           const ShaderFault& fault) {
    const std::string thread =
        fmt::format("{}: thread ({}, {}, {})", name, fault.thread[0], fault.thread[1], fault.thread[2]);
    if (fault.kind == ShaderFault::Kind::array) {
        return fmt::format("{} reached index {} of an array at line {}, whose length is {}", thread, fault.index,
                           fault.line, fault.length);
    }
    const std::string what = name_resource(slots, dispatch, fault);
    if (fault.kind == ShaderFault::Kind::texel) {
        const auto [x, y] = std::bit_cast<std::array<std::int32_t, 2>>(fault.index);
        const auto [z, level] = std::bit_cast<std::array<std::int32_t, 2>>(fault.length);
        return fmt::format("{} reached texel ({}, {}, {}) of level {} of {}, which has no such texel", thread, x, y, z,
                           level, what);
    }
    const std::string start = fmt::format("{} reached index {} of {}", thread, fault.index, what);
    switch (fault.kind) {
        case ShaderFault::Kind::range: return fmt::format("{}, whose length is {}", start, fault.length);
        case ShaderFault::Kind::null: return start + ", which is null";
        case ShaderFault::Kind::stale:
            return fmt::format("{}, which is stale: {:#x} names nothing live of its kind", start, fault.handle.bits);
        default: return start + ", which is in none of the resource sets and buffers that the dispatch declares";
    }
}

}  // namespace

void reserve_prints(Work& work) {
    if (work.size(Section::prints) == 0) {
        const driver::Location area = work.reserve(Section::prints, std::uint64_t{4} * (2 + print_words), 8);
        std::memcpy(work.data(Section::prints, area + 4), &print_words, sizeof print_words);
    }
}

std::optional<Error> ReportReader::read(std::span<const Report> reports, const ReportMemory& memory,
                                        const std::function<std::string(const Report&)>& name_of) const {
    if (memory.prints.memory != nullptr) {
        log_prints(reports, memory);
    }
    for (const Report& report : reports) {
        const auto fault = report.pipeline ? read_at<ShaderFault>(memory.records + report.offset) : ShaderFault{};
        if (fault.kind == ShaderFault::Kind::long_loop) {
            return Error{ErrorCode::limit_exceeded,
                         fmt::format("{}: {} ends a shader's loops after 65,535 rounds in all, so the results are "
                                     "incomplete; spread the work over more threads or dispatches",
                                     name_of(report), adapter_.name)};
        }
        if (fault.kind != ShaderFault::Kind::none) {
            return Error{ErrorCode::shader_fault, describe_fault(slots_, report, name_of(report), fault)};
        }
    }
    for (const Report& report : reports) {
        constexpr Groups none{0, 0, 0};
        if (const auto groups = report.pipeline ? none : read_at<Groups>(memory.records + report.offset);
            groups != none) {
            const auto [x, y, z] = adapter_.limits.max_groups;
            return Error{
                ErrorCode::limit_exceeded,
                fmt::format("indirect {} was skipped: {} x {} x {} groups are past the device's limit of {} x {} x {}",
                            name_of(report), groups.x, groups.y, groups.z, x, y, z)};
        }
    }
    return std::nullopt;
}

}  // namespace ingot
