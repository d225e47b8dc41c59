#include "backend/cuda/matmul.hpp"

#include <array>

namespace ingot::cuda {
namespace {

// The part of cuBLASLt's stable interface that is used. Its header comes only with a download of 400 MB, so a build
// does not need it; one that has it checks these against it.

enum DataType { real_32f = 0, real_64f = 1, real_16f = 2, real_16bf = 14 };
enum ComputeType { compute_32f = 68, compute_64f = 70, compute_tf32 = 77 };
enum Status { success = 0, alloc_failed = 3, not_supported = 15 };
enum MatmulAttribute { transpose_a = 3, transpose_b = 4 };
enum LayoutAttribute { batch_count = 5, batch_stride = 6 };
enum Preference { max_workspace = 1, reduction_schemes = 3, alignment_a = 5, alignment_b, alignment_c, alignment_d };
constexpr std::uint32_t reduce_in_compute_type = 2;

struct Heuristic {
    std::array<std::uint64_t, 8> algorithm;
    std::size_t workspace_size;
    Status state;
    float waves;
    std::array<int, 4> reserved;
};

}  // namespace
}  // namespace ingot::cuda

#if __has_include(<cublasLt.h>) && __has_include(<crt/host_defines.h>)
#include <cublasLt.h>

namespace ingot::cuda {
static_assert(std::array<int, 10>{real_32f, real_64f, real_16f, real_16bf, compute_32f, compute_64f, compute_tf32,
                                  success, alloc_failed, not_supported} ==
              std::array<int, 10>{CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF, CUBLAS_COMPUTE_32F,
                                  CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_STATUS_SUCCESS,
                                  CUBLAS_STATUS_ALLOC_FAILED, CUBLAS_STATUS_NOT_SUPPORTED});
static_assert(std::array<int, 9>{transpose_a, transpose_b, batch_count, batch_stride, max_workspace, reduction_schemes,
                                 alignment_a, alignment_d, reduce_in_compute_type} ==
              std::array<int, 9>{CUBLASLT_MATMUL_DESC_TRANSA, CUBLASLT_MATMUL_DESC_TRANSB,
                                 CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                 CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                 CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
                                 CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
static_assert(sizeof(Heuristic) == sizeof(cublasLtMatmulHeuristicResult_t) &&
              offsetof(Heuristic, workspace_size) == offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));
}  // namespace ingot::cuda
#endif

namespace ingot::cuda {
namespace {

std::filesystem::path library_path() {
    std::vector<std::filesystem::path> folders{INGOT_NVRTC_FOLDER};
    for (const auto& root : os::cuda_toolkit_roots()) {
        folders.insert(folders.end(), {root / "lib64", root / "lib"});
    }
    return os::find_library("INGOT_CUBLASLT_LIBRARY",
                            std::array<std::string, 2>{"libcublasLt.so.13", "libcublasLt.so.12"}, folders);
}

using Destroy = Status(void*);
using SetAttribute = Status(void*, int, const void*, std::size_t);

#define INGOT_LT_FUNCTION(name, ...) std::add_pointer_t<__VA_ARGS__> name = library.get<__VA_ARGS__>("cublasLt" #name)

struct Lt {
    os::Library library{library_path()};
    INGOT_LT_FUNCTION(Create, Status(void**));
    INGOT_LT_FUNCTION(Destroy, cuda::Destroy);
    INGOT_LT_FUNCTION(GetStatusName, const char*(Status));
    INGOT_LT_FUNCTION(MatmulDescCreate, Status(void**, ComputeType, DataType));
    INGOT_LT_FUNCTION(MatmulDescDestroy, cuda::Destroy);
    INGOT_LT_FUNCTION(MatmulDescSetAttribute, SetAttribute);
    INGOT_LT_FUNCTION(MatrixLayoutCreate, Status(void**, DataType, std::int64_t, std::int64_t, std::int64_t));
    INGOT_LT_FUNCTION(MatrixLayoutDestroy, cuda::Destroy);
    INGOT_LT_FUNCTION(MatrixLayoutSetAttribute, SetAttribute);
    INGOT_LT_FUNCTION(MatmulPreferenceCreate, Status(void**));
    INGOT_LT_FUNCTION(MatmulPreferenceDestroy, cuda::Destroy);
    INGOT_LT_FUNCTION(MatmulPreferenceSetAttribute, SetAttribute);
    INGOT_LT_FUNCTION(MatmulAlgoGetHeuristic,
                      Status(void*, void*, void*, void*, void*, void*, void*, int, Heuristic*, int*));
    INGOT_LT_FUNCTION(Matmul,
                      Status(void*, void*, const void*, CUdeviceptr, void*, CUdeviceptr, void*, const void*,
                             CUdeviceptr, void*, CUdeviceptr, void*, const void*, CUdeviceptr, std::size_t, void*));
};

const Lt& lt() {
    static const Lt* const instance = new Lt;  // Never destroyed: devices with static lifetime need it.
    return *instance;
}

void check_lt(Status status, const char* call) {
    if (status != success) {
        const ErrorCode code = status == alloc_failed ? ErrorCode::out_of_memory : ErrorCode::driver_failed;
        fail(status == not_supported ? ErrorCode::unsupported : code, "cuBLASLt: {} failed with {}", call,
             lt().GetStatusName(status));
    }
}

using Descriptor = std::unique_ptr<void, Destroy*>;

template <class Create, class... Arguments>
Descriptor make(Create* create, Destroy* destroy, Arguments... arguments) {
    void* made = nullptr;
    check_lt(create(&made, arguments...), "making a descriptor");
    return {made, destroy};
}

template <class T>
void set(SetAttribute* function, const Descriptor& descriptor, int attribute, T value) {
    check_lt(function(descriptor.get(), attribute, &value, sizeof value), "setting an attribute");
}

struct Types {
    DataType data;
    ComputeType compute;
    DataType scale;
};

Types types_of(driver::MatmulType type) {
    switch (type) {
        case driver::MatmulType::tf32: return {real_32f, compute_tf32, real_32f};
        case driver::MatmulType::f64: return {real_64f, compute_64f, real_64f};
        case driver::MatmulType::f16: return {real_16f, compute_32f, real_32f};
        case driver::MatmulType::bf16: return {real_16bf, compute_32f, real_32f};
        default: return {real_32f, compute_32f, real_32f};
    }
}

class Matmul final : public driver::Matmul {
public:
    Matmul(void* handle, const driver::MatmulDesc& desc)
        : handle_(handle),
          types_(types_of(desc.type)),
          operation_(make(lt().MatmulDescCreate, lt().MatmulDescDestroy, types_.compute, types_.scale)),
          a_(layout(desc.a, types_.data, desc.m, desc.k, desc.batch)),
          b_(layout(desc.b, types_.data, desc.k, desc.n, desc.batch)),
          c_(layout(desc.c, desc.has_f32_result ? real_32f : types_.data, desc.m, desc.n, desc.batch)) {
        set<std::int32_t>(lt().MatmulDescSetAttribute, operation_, transpose_a, desc.a.row_major);
        set<std::int32_t>(lt().MatmulDescSetAttribute, operation_, transpose_b, desc.b.row_major);

        const Descriptor wishes = make(lt().MatmulPreferenceCreate, lt().MatmulPreferenceDestroy);
        const auto wish = [&](Preference which, auto value) {
            set(lt().MatmulPreferenceSetAttribute, wishes, which, value);
        };
        wish(max_workspace, desc.max_workspace);
        wish(alignment_a, desc.a.alignment);
        wish(alignment_b, desc.b.alignment);
        wish(alignment_c, desc.c.alignment);
        wish(alignment_d, desc.c.alignment);
        if (types_.data != types_.scale) {
            wish(reduction_schemes, reduce_in_compute_type);  // The others add partial sums up in 16 bits.
        }
        int found = 0;
        check_lt(lt().MatmulAlgoGetHeuristic(handle_, operation_.get(), a_.get(), b_.get(), c_.get(), c_.get(),
                                             wishes.get(), 1, &chosen_, &found),
                 "choosing an algorithm");
        check_lt(found == 0 ? not_supported : chosen_.state, "choosing an algorithm");
    }

    std::uint64_t workspace_size() const override { return chosen_.workspace_size; }

    Result<void> record(const NativeRecording& recording, const driver::MatmulCall& call) const override {
        const std::array wide{call.alpha, call.beta};
        const std::array narrow{static_cast<float>(call.alpha), static_cast<float>(call.beta)};
        const auto factor = [&](std::size_t which) -> const void* {
            return types_.scale == real_64f ? static_cast<const void*>(&wide[which]) : &narrow[which];
        };
        return guarded([&] {
            check_lt(lt().Matmul(handle_, operation_.get(), factor(0), call.a, a_.get(), call.b, b_.get(), factor(1),
                                 call.c, c_.get(), call.c, c_.get(), &chosen_.algorithm, call.workspace,
                                 chosen_.workspace_size, recording.cuda_stream),
                     "cublasLtMatmul");
        });
    }

private:
    /// To the library, a row-major matrix is the transpose of a column-major one.
    static Descriptor layout(const driver::MatrixDesc& matrix, DataType type, std::int64_t rows, std::int64_t columns,
                             std::int64_t batch) {
        Descriptor made = make(lt().MatrixLayoutCreate, lt().MatrixLayoutDestroy, type,
                               matrix.row_major ? columns : rows, matrix.row_major ? rows : columns, matrix.leading);
        if (batch > 1) {
            set(lt().MatrixLayoutSetAttribute, made, batch_count, static_cast<std::int32_t>(batch));
            set(lt().MatrixLayoutSetAttribute, made, batch_stride, matrix.batch_stride);
        }
        return made;
    }

    void* handle_;
    Types types_;
    Descriptor operation_;
    Descriptor a_;
    Descriptor b_;
    Descriptor c_;
    Heuristic chosen_{};
};

}  // namespace

std::unique_ptr<driver::Matmul> MatmulLibrary::create(CUcontext context, const driver::MatmulDesc& desc) {
    const Current current(context);
    {
        const std::scoped_lock lock(mutex_);
        if (!handle_) {
            void* handle = nullptr;
            check_lt(lt().Create(&handle), "cublasLtCreate");
            handle_.reset(handle, [context](void* own) {
                const Current again(context);
                lt().Destroy(own);
            });
        }
    }
    return std::make_unique<Matmul>(handle_.get(), desc);
}

}  // namespace ingot::cuda
