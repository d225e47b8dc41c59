#include "support/failure.hpp"

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace ingot {

void fail_formatted(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
    throw Failure(Error{code, fmt::vformat(format, arguments)});
}

Error current_error() {
    try {
        throw;
    } catch (const Failure& failure) {
        return failure.error();
    } catch (const std::bad_alloc&) {
        return {ErrorCode::out_of_memory, "out of host memory"};
    } catch (const std::length_error&) {
        return {ErrorCode::out_of_memory, "more memory is needed than the host can address"};
    } catch (const std::exception& exception) {
        return {ErrorCode::driver_failed, exception.what()};
    } catch (...) {
        return {ErrorCode::driver_failed, "an exception of unknown type"};
    }
}

std::string_view to_string(ErrorCode code) {
    switch (code) {
        case ErrorCode::invalid_argument: return "invalid_argument";
        case ErrorCode::null_handle: return "null_handle";
        case ErrorCode::stale_handle: return "stale_handle";
        case ErrorCode::foreign_handle: return "foreign_handle";
        case ErrorCode::wrong_device: return "wrong_device";
        case ErrorCode::out_of_range: return "out_of_range";
        case ErrorCode::missing_binding: return "missing_binding";
        case ErrorCode::extra_binding: return "extra_binding";
        case ErrorCode::type_mismatch: return "type_mismatch";
        case ErrorCode::stride_mismatch: return "stride_mismatch";
        case ErrorCode::misaligned: return "misaligned";
        case ErrorCode::limit_exceeded: return "limit_exceeded";
        case ErrorCode::not_submitted: return "not_submitted";
        case ErrorCode::timeout: return "timeout";
        case ErrorCode::out_of_memory: return "out_of_memory";
        case ErrorCode::out_of_slots: return "out_of_slots";
        case ErrorCode::compile_failed: return "compile_failed";
        case ErrorCode::unsupported: return "unsupported";
        case ErrorCode::unavailable: return "unavailable";
        case ErrorCode::io_failed: return "io_failed";
        case ErrorCode::device_lost: return "device_lost";
        case ErrorCode::shader_fault: return "shader_fault";
        case ErrorCode::driver_failed: return "driver_failed";
    }
    return "unknown";
}

Result<void> detail::attempt(void (*step)(const void*), const void* argument) {
    return guarded([&] { step(argument); });
}

void detail::stop(const Error& error) {
    const std::string line = fmt::format("ingot: {}: {}\n", to_string(error.code), error.message);
    std::fputs(line.c_str(), stderr);
    std::abort();
}

void detail::stop_without_error() {
    stop({ErrorCode::invalid_argument, "error() was called on a Result that holds a value"});
}

}  // namespace ingot
