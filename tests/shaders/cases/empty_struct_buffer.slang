// An empty struct in a buffer element does not move the fields after it.
// run: --threads 4 --bind x=1,10,2,20,3,30,4,40,5,50,6,60,7,70,8,80 --bind o=zeros:4 --print o
// want: o: 11 22 33 44

public struct Nothing {};
public struct Item { public uint key; public Nothing tag; public uint value; };
StructuredBuffer<Item> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = x[t].key + x[t].value;
}
