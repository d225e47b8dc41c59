// Comes before Slang's CUDA prelude in checked mode, and gives it the checks of bound buffers.

// Slang's buffers know nothing of the dispatch, so each warp leaves what they need here.
struct IngotChecked {
    const unsigned long long* context;
    uint3 group;
};

__device__ __forceinline__ IngotChecked& ingot_checked() {
    __shared__ IngotChecked warps[32];
    return warps[(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) / 32];
}

__device__ __forceinline__ uint3 ingot_checked_thread() {
    const uint3 group = ingot_checked().group;
    return make_uint3(group.x * blockDim.x + threadIdx.x, group.y * blockDim.y + threadIdx.y,
                      group.z * blockDim.z + threadIdx.z);
}

// Reports as shaders/ingot/debug.slang does, and returns an index that leads from `data` into the sink.
template <size_t stride>
__device__ __noinline__ size_t ingot_out_of_range(const void* data, size_t index, size_t length) {
    const unsigned long long* context = ingot_checked().context;
    unsigned long long* fault = (unsigned long long*)context[0];
    if (atomicCAS((unsigned*)fault, 0, 1) == 0) {
        fault[1] = index;
        fault[2] = length;
        fault[3] = (unsigned long long)data;
        *(uint3*)&fault[4] = ingot_checked_thread();
    }
    return size_t((long long)(context[1] - (unsigned long long)data) / (long long)stride + (stride == 1 ? 0 : 1));
}

#define SLANG_BOUND_CHECK(index, count)                                     \
    __builtin_assume(__isGlobal(this->data));                               \
    if (index >= (count)) {                                                 \
        index = ingot_out_of_range<sizeof(T)>(this->data, index, (count));  \
    }

#define SLANG_BOUND_CHECK_BYTE_ADDRESS(index, size, bytes)                  \
    if (index > (bytes) || (size) > (bytes) - index) {                      \
        index = ingot_out_of_range<1>(this->data, index, (bytes));          \
    }
