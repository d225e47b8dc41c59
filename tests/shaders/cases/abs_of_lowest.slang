// The absolute value of the lowest integer is that integer, whatever is done with it next.
// run: --groups 1 --bind x=-2147483648 --bind o=zeros:4 --print o
// want: o: 2 2 53 2

StructuredBuffer<int> x;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    const int lowest = x[0];
    o[0] = float(uint(abs(lowest))) / 0x40000000;
    o[1] = float(uint(lowest < 0 ? -lowest : lowest)) / 0x40000000;
    o[2] = max(abs(lowest), 53);
    o[3] = float(uint64_t(abs(int64_t(lowest) << 32))) / 0x40000000 / 0x40000000 / 4;
}
