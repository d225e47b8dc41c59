// Loads and stores of one level, with a group for each texel. The macros are SHAPE, such as 2DArray, TEXEL, and AT, which
// picks the COUNT coordinates from a thread's ID.
#define JOIN(a, b) a##b
#define TYPE(kind, shape) JOIN(kind, shape)<TEXEL>

uniform uint2 size;
RWStructuredBuffer<float4> values;

uint index_of(uint3 id) { return (id.z * size.y + id.y) * size.x + id.x; }

[shader("compute")] [numthreads(1, 1, 1)]
void load(uniform TYPE(Texture, SHAPE) image, uniform int level, int3 id : SV_DispatchThreadID) {
    values[index_of(id)] = float4(image.Load(vector<int, COUNT + 1>(id.AT, level)));
}

[shader("compute")] [numthreads(1, 1, 1)]
void store(uniform TYPE(RWTexture, SHAPE) image, int3 id : SV_DispatchThreadID) {
    image[id.AT] = TEXEL(values[index_of(id)]);
}

[shader("compute")] [numthreads(1, 1, 1)]
void fetch(uniform TYPE(RWTexture, SHAPE) image, int3 id : SV_DispatchThreadID) {
    values[index_of(id)] = float4(image[id.AT]);
}
