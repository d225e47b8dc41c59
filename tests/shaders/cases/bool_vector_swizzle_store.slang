// A store can go to a swizzle of a vector of bools in a buffer.
// run: --threads 4 --bind items=zeros:4 --bind o=zeros:4 --print o
// want: o: 1 1 3 3

struct Item { bool2 flags; uint count; };

RWStructuredBuffer<Item> items;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    items[t].flags.yx = bool2(t > 1, true);
    o[t] = uint(items[t].flags.x) + 2 * uint(items[t].flags.y);
}
