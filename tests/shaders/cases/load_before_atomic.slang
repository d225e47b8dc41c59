// A read that comes before a call that adds atomically gives the value from before it.
// run: --threads 4 --bind items=1,2,3,4 --bind o=zeros:4 --print o --print items
// want: o: 1 2 3 4
// want: items: 101 102 103 104

RWStructuredBuffer<uint> items;
RWStructuredBuffer<uint> o;

void bump(uint i) { InterlockedAdd(items[i], 100); }

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    uint old = items[t];
    bump(t);
    o[t] = old;
}
