// A struct of system values is a parameter, of a typed entry point too.
// run: --groups 2 --bind o=zeros:4 --print o
// want: o: 0 1 10 11

import ingot;

struct Place { uint3 group : SV_GroupID; uint lane : SV_GroupIndex; };
struct Input { uint3 id : SV_DispatchThreadID; Place place; };

[ingot_compute] [numthreads(2, 1, 1)]
void main(Input input, Scattered<uint> o) { o[input.id.x] = 10 * input.place.group.x + input.place.lane; }
