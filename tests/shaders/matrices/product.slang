// C = A * B + C in cooperative matrices of 32 x 16 x 32, with B stored by columns and passed through groupshared memory.
using namespace linalg;

struct Sizes { uint tile; }
static const Sizes sizes = { 32 * 16 };

groupshared IN tile[32 * 16];

[shader("compute")] [numthreads(32, 1, 1)]
void product(uniform StructuredBuffer<IN> a, uniform ByteAddressBuffer b, uniform RWStructuredBuffer<OUT> c,
             uint t : SV_GroupThreadID) {
    for (uint i = t; i < sizes.tile; i += 32) tile[i] = b.Load<IN>(i * sizeof(IN));
    GroupMemoryBarrierWithGroupSync();
    let left = CoopMat<IN, MemoryScope.Subgroup, 32, 32, CoopMatMatrixUse.MatrixA>.Load<CoopMatMatrixLayout.RowMajor>(a, 0, 32);
    let right = CoopMat<IN, MemoryScope.Subgroup, 32, 16, CoopMatMatrixUse.MatrixB>.Load<CoopMatMatrixLayout.ColumnMajor>(tile, 0, 32);
    let sum = CoopMat<OUT, MemoryScope.Subgroup, 32, 16, CoopMatMatrixUse.MatrixAccumulator>.Load<CoopMatMatrixLayout.RowMajor>(c, 0, 16);
    coopMatMulAdd<OUT, false>(left, right, sum).Store<CoopMatMatrixLayout.RowMajor>(c, 0, 16);
}
