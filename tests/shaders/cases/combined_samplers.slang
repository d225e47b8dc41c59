// A combined sampler is a texture and a sampler, alone, in an array, and when it is chosen at run time.
// run: --threads 3 --bind one=1,3:2x1 --bind one.sampler=linear --bind two[0]=10,20:2x1 --bind two[0].sampler=nearest,repeat --bind two[1]=100,200:2x1 --bind two[1].sampler=nearest,clamp --bind o=zeros:3 --print o
// want: o: 2 10 3 2 200 200 2 200 200
// needs: textures

Sampler2D<float> one;
Sampler2D<float> two[2];
RWStructuredBuffer<float3> o;

float past_edge(Sampler2D<float> image) { return image.SampleLevel(float2(1.25, 0.5), 0); }

[shader("compute")] [numthreads(3, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    uint width, height;
    one.GetDimensions(width, height);
    o[t] = float3(one.SampleLevel(float2(0.5), 0) * height, past_edge(two[t]), past_edge(t == 0 ? one : two[1]));
}
