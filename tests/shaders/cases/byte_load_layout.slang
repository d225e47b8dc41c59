// A struct that is loaded from a byte buffer has the layout that it has in any other buffer.
// run: --groups 1 --bind raw=5,256,7,9 --bind o=zeros:3 --print o
// want: o: 0 1 7

struct Entry { uint key; bool first; bool second; uint value; };
ByteAddressBuffer raw;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    Entry entry = raw.Load<Entry>(0);
    o[0] = entry.first;
    o[1] = entry.second;
    o[2] = entry.value;
}
