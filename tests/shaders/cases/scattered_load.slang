// A value that was read from a global Scattered buffer survives a later store to the same element.
// run: --threads 4 --bind items=1,2,3,4 --bind o=zeros:4 --print o --print items
// want: o: 1 2 3 4
// want: items: 9 9 9 9

import ingot;

Scattered<uint> items;

[ingot_compute] [numthreads(4, 1, 1)]
void main(Scattered<uint> o, ThreadId id) {
    uint old = items[id.x];
    items[id.x] = 9;
    o[id.x] = old;
}
