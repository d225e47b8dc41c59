// Globals that Ingot cannot bind do no harm to an entry point that does not use them.
// run: --threads 1 --bind after=3 --bind block.used=4 --bind o=zeros:1 --print o
// want: o: 7

struct Block { Texture2DMS<float4> samples; uint used; };
RaytracingAccelerationStructure scene;
StructuredBuffer<float> many[];
RasterizerOrderedTexture2D<float> ordered;
uniform Optional<float> maybe;
uniform uint after;
TextureCube sky;
ParameterBlock<Block> block;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() { o[0] = after + block.used; }
