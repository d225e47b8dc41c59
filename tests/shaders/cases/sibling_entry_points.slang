// Faults and requirements of other entry points do not matter.
// run: --entry update --threads 1 --bind o=zeros:1 --print o
// want: o: 1

RWStructuredBuffer<uint> o;

[shader("fragment")]
float4 shade(float size : SV_PointSize) : SV_Target { return ddx(size); }

[shader("compute")] [numthreads(1, 1, 1)]
void misplaced(float4 at : SV_Position) { o[0] = uint(at.x); }

[require(spvGroupNonUniformBallot)]
[shader("compute")] [numthreads(1, 1, 1)]
void other() { o[0] = 2; }

[require(spvGroupNonUniformArithmetic)]
[shader("compute")] [numthreads(1, 1, 1)]
void update() { o[0] = WaveActiveSum(1); }
