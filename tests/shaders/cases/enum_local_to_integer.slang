// A local variable that holds an enum constant converts to its integer.
// run: --threads 4 --bind x=10,20,30,40 --bind o=zeros:4 --print o
// want: o: 15 25 35 45
// refused: a fault of its own

enum Channel : uint { red = 2, green = 5 };
StructuredBuffer<uint> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    Channel channel = Channel.green;
    uint number = channel;
    o[t] = x[t] + number;
}
