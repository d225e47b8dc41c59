// Load works on every kind of resource in a shader that also has a byte buffer and a struct.
// run: --threads 1 --bind bytes=1,2 --bind typed=3 --bind layers=4:1x1x1 --bind both=5:1x1 --bind line=6:1 --bind o=zeros:1 --print o
// want: o: 21
// needs: textures

struct Pair { uint a; uint b; };
ByteAddressBuffer bytes;
Buffer<uint> typed;
Texture2DArray<uint> layers;
Sampler2D<uint> both;
RWTexture1D<uint> line;
RWBuffer<uint> o;

float resolve(Texture2DMS<float> samples) { return samples.Load(int2(0), 1); }

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    let pair = bytes.Load<Pair>(0);
    o[0] = o.Load(0) + pair.a + pair.b + typed.Load(0) + layers.Load(int4(0)) + both.Load(int3(0)) + line.Load(0);
}
