// A value that was read from a buffer does not change when the element is then overwritten.
// run: --threads 4 --bind items=1,2,3,4 --bind o=zeros:4 --print o --print items
// want: o: 1 2 3 4
// want: items: 9 9 9 9

RWStructuredBuffer<uint> items;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    uint old = items[t];
    items[t] = 9;
    o[t] = old;
}
