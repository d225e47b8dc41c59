// A byte buffer keeps its layout in a shader that calls the Load of other types too.
// run: --groups 1 --bind raw=5,256,7,9 --bind others=4 --bind o=zeros:3 --print o
// want: o: 1 7 9

struct Entry {
    uint key; bool first; bool second; uint value;
    uint Load() { return key; }
};
ByteAddressBuffer raw;
StructuredBuffer<uint> others;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    Entry entry = raw.Load<Entry>(0);
    o[0] = entry.second;
    o[1] = entry.value;
    o[2] = entry.Load() + others.Load(0);
}
