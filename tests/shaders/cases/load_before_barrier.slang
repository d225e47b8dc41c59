// A read that comes before a barrier does not see the writes that come after it.
// run: --threads 8 --bind items=1,2,3,4,5,6,7,8 --print items
// want: items: 2 3 4 5 6 7 8 1

RWStructuredBuffer<uint> items;

[shader("compute")] [numthreads(8, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    uint next = items[(t + 1) % 8];
    AllMemoryBarrierWithGroupSync();
    items[t] = 0;
    AllMemoryBarrierWithGroupSync();
    items[t] = next;
}
