// The compute side of the engine example: stars in a galaxy's field, and bloom.
import ingot;

struct Particle {
    float3 position;
    float warmth;
    float3 velocity;
    float unused;
}

// One leapfrog step in a potential whose orbits have nearly the same speed at every radius.
[ingot_compute]
[numthreads(256, 1, 1)]
void advance(Scattered<Particle> particles, uint count, float step, ThreadId id) {
    if (id.x >= count) {
        return;
    }
    var star = particles[id.x];
    star.position += star.velocity * (step / 2);
    star.velocity -= star.position * (step / (dot(star.position, star.position) + 0.09));
    star.position += star.velocity * (step / 2);
    particles[id.x] = star;
}

// The centre of a thread's texel, unless the thread is outside the image.
bool find_texel(DirectSpatial<float4> image, uint2 id, out float2 centre) {
    float2 size;
    image.GetDimensions(size.x, size.y);
    centre = (float2(id) + 0.5) / size;
    return all(centre < 1);
}

// Four bilinear taps, a texel apart from the centre.
float3 blurred(Interpolated<float4> image, Filter filter, float2 centre) {
    float2 size;
    image.GetDimensions(size.x, size.y);
    var sum = float3(0);
    for (uint corner = 0; corner < 4; corner++) {
        sum += image.SampleLevel(filter, centre + (float2(corner % 2, corner / 2) * 2 - 1) / size, 0).rgb;
    }
    return sum / 4;
}

[ingot_compute]
[numthreads(8, 8, 1)]
void shrink(Interpolated<float4> larger, Filter filter, DirectSpatial<float4> level, ThreadId id) {
    float2 centre;
    if (find_texel(level, id.xy, centre)) {
        level[id.xy] = float4(blurred(larger, filter, centre), 1);
    }
}

[ingot_compute]
[numthreads(8, 8, 1)]
void spread(Interpolated<float4> smaller, Filter filter, DirectSpatial<float4> level, ThreadId id) {
    float2 centre;
    if (find_texel(level, id.xy, centre)) {
        level[id.xy] = float4(lerp(level[id.xy].rgb, blurred(smaller, filter, centre), 0.6), 1);
    }
}

[ingot_compute]
[numthreads(8, 8, 1)]
void compose(Interpolated<float4> scene, Interpolated<float4> bloom, Filter filter, DirectSpatial<float4> picture,
             ThreadId id) {
    float2 centre;
    if (find_texel(picture, id.xy, centre)) {
        let light = 0.6 * scene[id.xy].rgb + 0.7 * blurred(bloom, filter, centre);
        picture[id.xy] = float4(pow(1 - exp(-light), 1 / 1.7), 1);
    }
}
