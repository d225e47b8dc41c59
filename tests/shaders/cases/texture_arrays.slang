// Each thread indexes short arrays of textures and samplers, which may be nested or in structs.
// run: --threads 4 --bind grid[0][0]=1:1x1 --bind grid[0][1]=2:1x1 --bind grid[1][0]=3:1x1 --bind grid[1][1]=4:1x1 --bind wraps[0]=clamp --bind wraps[1]=border --bind layers[0].image=10:1x1 --bind layers[0].weight=2 --bind layers[1].image=20:1x1 --bind layers[1].weight=3 --bind cells[0]=5:1x1 --bind cells[1]=6:1x1 --bind o=zeros:4 --print o --print cells[0] --print cells[1]
// want: o: 21 22 60 60
// want: cells[0]: 7
// want: cells[1]: 10
// needs: textures

struct Layer { Texture2D<float> image; float weight; };
Texture2D<float> grid[2][2];
SamplerState wraps[2];
uniform Layer layers[2];
RWTexture2D<uint> cells[2];
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = grid[t / 2][t % 2].SampleLevel(wraps[NonUniformResourceIndex(t / 2)], float2(7), 0) +
           layers[t / 2].image[uint2(0)] * layers[t / 2].weight;
    InterlockedAdd(cells[t % 2][uint2(0)], t);
}
