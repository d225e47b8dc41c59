// The lowest narrow integer is its own negation, also when the result is widened, and each element has its own divisor.
// run: --groups 1 --bind x=-32768,70 --bind o=zeros:4 --print o
// want: o: -6553 -128 70 -70

StructuredBuffer<int> x;
RWStructuredBuffer<int> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    o[0] = -int16_t(x[0]) / int16_t(x[1] / 14);
    o[1] = min(-int8_t(x[0] >> 8), int8_t(x[1]));
    const int8_t2 quotients = int8_t2(int8_t(x[1])) / int8_t2(int8_t(1), int8_t(-1));
    o[2] = quotients.x;
    o[3] = quotients.y;
}
