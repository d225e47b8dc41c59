// A constant buffer that holds a bare array works on CUDA, as it does on Vulkan.
// run: --threads 3 --bind weights=0.5,1.5,2.5 --bind got=zeros:3 --print got
// want: got: 2.5 1.5 0.5

ConstantBuffer<float[3]> weights;
RWStructuredBuffer<float> got;

[shader("compute")] [numthreads(3, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    got[t] = weights[2 - t];
}
