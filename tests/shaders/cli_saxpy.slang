[shader("compute")]
[numthreads(2, 1, 1)]
void saxpy(uniform float a, uniform StructuredBuffer<float> x, uniform RWStructuredBuffer<float> y,
           uint3 id : SV_DispatchThreadID) {
    uint count, stride;
    y.GetDimensions(count, stride);
    if (id.x < count) {
        y[id.x] += a * x[id.x];
    }
}
