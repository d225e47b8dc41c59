// A product of 16-bit integers wraps before it is divided.
// run: --threads 4 --bind x=1000,1000,7,300,300,10,65535,2,3,12,12,5 --bind o=zeros:4 --print o
// want: o: 2422 2446 21844 28

struct Ratio { uint16_t value; uint16_t times; uint16_t over; };
StructuredBuffer<Ratio> x;
RWStructuredBuffer<uint16_t> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    Ratio r = x[t];
    o[t] = r.value * r.times / r.over;
}
