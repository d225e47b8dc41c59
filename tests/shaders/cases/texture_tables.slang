// Each thread indexes unbounded arrays of textures and samplers, and an element that was given nothing reads zero.
// run: --threads 4 --bind images[0]=1,3:2x1 --bind images[2]=10,30:2x1 --bind wraps[0]=linear --bind wraps[1]=nearest --bind both[1]=5,7:2x1 --bind both[1].sampler=nearest,repeat --bind tests[0]=linear,greater --bind marks[3]=1:1x1 --bind o=zeros:4 --print o --print marks[3]
// want: o: 2.2 0 0.4 0 5 1 30 0 0 0 0 1
// want: marks[3]: 4
// needs: texture_handles
// tolerance: 0.01

Texture2D<float> images[];
SamplerState wraps[];
Sampler2D<float> both[100];
SamplerComparisonState tests[];
RWTexture2D<int> marks[];
RWStructuredBuffer<float3> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    let at = float2(0.55, 0.5);
    o[t] = float3(images[t].SampleLevel(wraps[t / 2], at, 0), both[t].SampleLevel(float2(1.25), 0),
                  images[t].SampleCmpLevelZero(tests[0], at, 2));
    InterlockedAdd(marks[t][uint2(0)], int(t));
}
