#include "bench/tensor_baselines.hpp"

#include <cublasLt.h>

#include <cub/device/device_reduce.cuh>

constexpr std::size_t workspace_bytes = 32 << 20;

struct BaselineMatmul {
    cublasLtHandle_t handle = nullptr;
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtMatrixLayout_t a = nullptr;
    cublasLtMatrixLayout_t b = nullptr;
    cublasLtMatrixLayout_t c = nullptr;
    cublasLtMatmulHeuristicResult_t chosen{};
    void* workspace = nullptr;
};

int baseline_matmul_create(BaselineMatmul** made, BaselineType type, int batch, int m, int n, int k) {
    BaselineMatmul& own = *(*made = new BaselineMatmul);
    int status = 0;
    const auto keep = [&](int result) { status = status != 0 ? status : result; };
    const cudaDataType data = type == BaselineType::f32   ? CUDA_R_32F
                              : type == BaselineType::f16 ? CUDA_R_16F
                                                          : CUDA_R_16BF;
    // cuBLASLt is column-major, so it is given the transposed product.
    const auto describe = [&](cublasLtMatrixLayout_t& layout, int rows, int columns) {
        const std::int64_t stride = std::int64_t{rows} * columns;
        keep(cublasLtMatrixLayoutCreate(&layout, data, columns, rows, columns));
        if (batch > 1) {
            keep(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch));
            keep(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                                  sizeof stride));
        }
    };
    describe(own.a, m, k);
    describe(own.b, k, n);
    describe(own.c, m, n);
    keep(cudaMalloc(&own.workspace, workspace_bytes));
    keep(cublasLtCreate(&own.handle));
    keep(cublasLtMatmulDescCreate(&own.operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    keep(cublasLtMatmulPreferenceCreate(&own.preference));
    keep(cublasLtMatmulPreferenceSetAttribute(own.preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                              &workspace_bytes, sizeof workspace_bytes));
    int found = 0;
    keep(cublasLtMatmulAlgoGetHeuristic(own.handle, own.operation, own.b, own.a, own.c, own.c, own.preference, 1,
                                        &own.chosen, &found));
    keep(found == 1 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED);
    return status;
}

int baseline_matmul_run(BaselineMatmul* matmul, std::uint64_t a, std::uint64_t b, std::uint64_t c, void* stream) {
    const float alpha = 1;
    const float beta = 0;
    void* result = reinterpret_cast<void*>(c);
    return cublasLtMatmul(matmul->handle, matmul->operation, &alpha, reinterpret_cast<void*>(b), matmul->b,
                          reinterpret_cast<void*>(a), matmul->a, &beta, result, matmul->c, result, matmul->c,
                          &matmul->chosen.algo, matmul->workspace, workspace_bytes, static_cast<cudaStream_t>(stream));
}

void baseline_matmul_destroy(BaselineMatmul* matmul) {
    for (cublasLtMatrixLayout_t layout : {matmul->a, matmul->b, matmul->c}) {
        cublasLtMatrixLayoutDestroy(layout);
    }
    cublasLtMatmulPreferenceDestroy(matmul->preference);
    cublasLtMatmulDescDestroy(matmul->operation);
    cublasLtDestroy(matmul->handle);
    cudaFree(matmul->workspace);
    delete matmul;
}

int baseline_sum(std::uint64_t scratch, std::size_t* scratch_bytes, std::uint64_t input, std::uint64_t output,
                 int count, void* stream) {
    return cub::DeviceReduce::Sum(reinterpret_cast<void*>(scratch), *scratch_bytes,
                                  reinterpret_cast<const float*>(input), reinterpret_cast<float*>(output), count,
                                  static_cast<cudaStream_t>(stream));
}
