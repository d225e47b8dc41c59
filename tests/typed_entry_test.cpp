#include "tests/support/harness.hpp"

namespace ingot::test {
namespace {

GPU_TEST("plain and Goldy entry points double a buffer in place") {
    for (const char* name : {"double_plain.slang", "double_goldy.slang"}) {
        const Buffer values = gpu.buffer(Words{1, 2, 3, 4});
        gpu.run(Dispatch(gpu.load(name)).bind("values", values).groups(4));
        CHECK(read(values) == Words{2, 4, 6, 8});
    }
}

}  // namespace
}  // namespace ingot::test
