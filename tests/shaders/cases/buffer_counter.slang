// A RWStructuredBuffer has a counter if the shader uses one.
// run: --threads 64 --bind items=zeros:3 --bind items.counter=0 --bind free=7,8,9 --bind free.counter=2 --bind plain=0 --print items --print items.counter --print free.counter --print plain
// want: items: 5 5 5
// want: items.counter: 32
// want: free.counter: 1
// want: plain: 8

struct Slot { uint value; };
RWStructuredBuffer<Slot> items;
RWStructuredBuffer<uint> free;
RWByteAddressBuffer plain;

uint take(RWStructuredBuffer<uint> from) { return from[from.DecrementCounter()]; }

[shader("compute")] [numthreads(64, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    if (t % 2 == 0) items[items.IncrementCounter()].value = 5;
    if (t == 0) plain.Store(0, take(free));
}
