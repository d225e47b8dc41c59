// A lane's elements of a cooperative matrix are set by index, and divide by the rules of other integers.
// run: --groups 1 --bind cells=zeros:256 --bind o=zeros:3 --print o
// want: o: -3 9 0
// may be refused on vulkan: cooperative matri

using namespace linalg;
typealias Tile = CoopMat<int, MemoryScope.Subgroup, 16, 16, CoopMatMatrixUse.MatrixAccumulator>;

RWStructuredBuffer<int> cells;
RWStructuredBuffer<int> o;

[shader("compute")] [numthreads(32, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    var dividends = Tile.Load<CoopMatMatrixLayout.RowMajor>(cells, 0, 16);
    var divisors = dividends;
    dividends[0] = 7;
    dividends[1] = dividends[0] + 2;
    divisors[0] = -2;
    let quotients = dividends / divisors;
    if (t == 0) {
        o[0] = quotients[0];
        o[1] = quotients[1];
        o[2] = quotients[2];
    }
}
