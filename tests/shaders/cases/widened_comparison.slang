// An integer that is widened keeps its value in a comparison with a constant.
// run: --groups 1 --bind n=-3 --bind o=zeros:12 --print o
// want: o: 1 0 1 0 1 1 1 1 0 1 0 0

StructuredBuffer<int> n;
RWStructuredBuffer<int> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    let wide = int64_t(n[t]);
    o[0] = int(wide < 0);
    o[1] = int(wide >= 0);
    o[2] = int(wide < 5);
    o[3] = int(wide > -2);
    o[4] = int(int64_t(int16_t(n[t])) < 0);
    o[5] = int(int(int16_t(n[t])) < 5);
    o[6] = int(int(int8_t(n[t])) < 0);
    o[7] = int(int16_t(int8_t(n[t])) < int16_t(5));
    o[8] = int(uint64_t(uint(n[t])) < 5);
    o[9] = int(uint64_t(uint(n[t])) < 0x100000005ull);
    o[10] = int(int64_t(uint(n[t])) < 0);
    o[11] = int(wide < 0 ? wide + 3 : wide);
}
