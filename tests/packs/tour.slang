// What tests/packs/tour.c runs. version_1.ingot was made of this file, with:
//
//     ingot pack tour.slang -o version_1.ingot --arch sm_90 --variant twice:FACTOR=2 --variant thrice:FACTOR=3
//
// Every release must go on running that pack, so never make it again.
import ingot;

struct Step { float offset; uint count; };
struct Row { Handle<float> values; float gain; };

[ingot_compute] [numthreads(4, 1, 1)]
void scale(Scattered<float> data, Step step, uint round, ThreadId id) {
    if (id.x < step.count) data[id.x] = data[id.x] * FACTOR + step.offset + round;
}

groupshared float gathered[4];

// Reads rows through handles, and a texture through a sampler, and adds to a storage image.
[ingot_compute] [numthreads(4, 1, 1)]
void paint(BufRO<Row> rows, Interpolated<float> weights, Filter how, DirectSpatial<float4> image, ThreadId id) {
    gathered[id.x] = rows[0].values[id.x] * rows[0].gain;
    GroupMemoryBarrierWithGroupSync();
    image[id.xy] += gathered[3 - id.x] * weights.SampleLevel(how, float2(0.5, 0.5), 0);
}
