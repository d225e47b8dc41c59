// A vector of zeros that the optimiser finds by itself compares and computes like any other.
// run: --groups 1 --bind x=3,5 --bind o=zeros:12 --print o
// want: o: 1 0  1 0  5 1  4 7  -1 -4  0 6  7 10  7 4  0 21  0 -3  0 1  7 3

StructuredBuffer<int> x;
RWStructuredBuffer<int2> o;

T keep<T>(T value) { return value; }

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    const int y = x[0];
    const int2 v = keep(int2(y - keep(y), 3));
    o[0] = int2(v == 0);
    o[1] = int2(v < 1);
    o[2] = x[1] / v;
    o[3] = v | 4;
    o[4] = ~v;
    o[5] = v << 1;
    o[6] = v + 7;
    o[7] = 7 - v;
    o[8] = v * 7;
    o[9] = -v;
    o[10] = int2(bool2(v));
    o[11] = select(v == 0, int2(7), v);
}
