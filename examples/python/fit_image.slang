// Draws a picture as a sum of Gaussian blobs. Slang differentiates it, so the blobs can be fitted to another picture.
import ingot;

/// A blob is eight numbers: two for its centre, three for its shape, and three for its colour.
[Differentiable]
float3 blob_at(DiffInput<float> blobs, uint blob, no_diff float2 point) {
    let offset = point - blobs.load_vector<2>(4 * blob);
    let shape = float3(blobs[8 * blob + 2], blobs[8 * blob + 3], blobs[8 * blob + 4]);
    let colour = float3(blobs[8 * blob + 5], blobs[8 * blob + 6], blobs[8 * blob + 7]);
    let scaled = float2(exp(shape.x) * (offset.x + shape.z * offset.y), exp(shape.y) * offset.y);
    return colour * exp(-dot(scaled, scaled));
}

#ifndef BLOBS
#define BLOBS 64
#endif

[Differentiable] [ingot_compute] [numthreads(8, 8, 1)]
void draw(DiffInput<float> blobs, DiffOutput<float> picture, uint2 size, ThreadId id) {
    if (any(id.xy >= size)) return;
    let point = (float2(id.xy) + 0.5) / float2(size);
    float3 colour = 0;
    [MaxIters(BLOBS)]
    for (uint blob = 0; blob < BLOBS; ++blob) colour += blob_at(blobs, blob, point);
    picture.store_vector<3>(id.y * size.x + id.x, colour);
}
