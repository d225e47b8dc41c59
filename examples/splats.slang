// The kernels of a tile-based renderer of Gaussian splats. The selection, the scan, the sorts and the search between
// them are calls of <ingot/algorithms.hpp>, which take `Splat`, `is_visible` and `depth_of` from this file.
import ingot;

static const uint TILE = 16;
static const float LEAST_ALPHA = 1.0 / 255;

struct Gaussian {
    float3 position;
    float opacity;
    float3x3 axes;
}

struct Camera {
    float3 position;
    float3 right;
    float3 down;
    float3 forward;
    float focal_length;
    float nearest_depth;
    uint2 size;

    uint2 tiles() { return (size + TILE - 1) / TILE; }
}

/// A Gaussian on the screen.
struct Splat {
    float2 centre;
    /// It touches the tiles from `first_tile` up to `end_tile`.
    uint2 first_tile;
    uint2 end_tile;
    /// The xx, xy and yy entries of the inverse of the covariance.
    float3 conic;
    float opacity;
    float3 colour;
    float depth;

    uint tile_count() { return (end_tile.x - first_tile.x) * (end_tile.y - first_tile.y); }
}

bool is_visible(Splat splat) { return splat.tile_count() != 0; }
float depth_of(Splat splat) { return splat.depth; }

float3 colour_of(BufRO<float3> weights, uint first, uint count, float3 direction) {
    const float x = direction.x, y = direction.y, z = direction.z;
    const float harmonics[16] = {
        0.28209479,
        -0.4886025 * y, 0.4886025 * z, -0.4886025 * x,
        1.0925484 * x * y, -1.0925484 * y * z, 0.3153916 * (3 * z * z - 1), -1.0925484 * x * z,
        0.5462742 * (x * x - y * y),
        -0.5900436 * y * (3 * x * x - y * y), 2.8906114 * x * y * z, -0.4570458 * y * (5 * z * z - 1),
        0.3731763 * z * (5 * z * z - 3), -0.4570458 * x * (5 * z * z - 1), 1.4453057 * z * (x * x - y * y),
        -0.5900436 * x * (x * x - 3 * y * y),
    };
    float3 colour = 0.5;
    [ForceUnroll]
    for (uint i = 0; i < 16; ++i) {
        if (i < count) {
            colour += harmonics[i] * weights[first + i];
        }
    }
    return max(colour, 0);
}

[ingot_compute] [numthreads(128, 1, 1)]
void project(BufRO<Gaussian> gaussians, BufRO<float3> weights, Scattered<Splat> splats, Camera camera, uint harmonics,
             ThreadId id) {
    const Gaussian gaussian = gaussians[id.x];
    const float3 offset = gaussian.position - camera.position;
    Splat splat = {};
    splat.depth = dot(offset, camera.forward);
    const float2 slope = float2(dot(offset, camera.right), dot(offset, camera.down)) / splat.depth;
    splat.centre = slope * camera.focal_length + 0.5 * float2(camera.size);

    // The projection is linear near the centre. Far outside the picture that would stretch a Gaussian without bound.
    const float2 steepest = 0.65 * float2(camera.size) / camera.focal_length;
    const float2 near_slope = clamp(slope, -steepest, steepest);
    const float scale = camera.focal_length / splat.depth;
    const float3 spread_x = mul(gaussian.axes, scale * (camera.right - near_slope.x * camera.forward));
    const float3 spread_y = mul(gaussian.axes, scale * (camera.down - near_slope.y * camera.forward));
    // The added variance keeps a splat about as large as a pixel.
    const float2 variance = float2(dot(spread_x, spread_x), dot(spread_y, spread_y)) + 0.3;
    const float covariance = dot(spread_x, spread_y);
    const float determinant = variance.x * variance.y - covariance * covariance;

    if (splat.depth > camera.nearest_depth && gaussian.opacity >= LEAST_ALPHA && determinant > 0 &&
        isfinite(determinant)) {
        const float2 reach = sqrt(2 * log(gaussian.opacity / LEAST_ALPHA) * variance);
        splat.first_tile = min(uint2((splat.centre - reach) / TILE), camera.tiles());
        splat.end_tile = min(uint2((splat.centre + reach) / TILE + 1), camera.tiles());
        splat.conic = float3(variance.y, -covariance, variance.x) / determinant;
        splat.opacity = gaussian.opacity;
        splat.colour = colour_of(weights, id.x * harmonics, harmonics, normalize(offset));
    }
    splats[id.x] = splat;
}

[ingot_compute] [numthreads(128, 1, 1)]
void count_tiles(BufRO<Splat> splats, Scattered<uint64_t> counts, ThreadId id) {
    counts[id.x] = splats[id.x].tile_count();
}

/// Lists a pair for each tile of each splat. The pairs that do not fit are dropped, and `pair_count` shows that.
[ingot_compute] [numthreads(128, 1, 1)]
void list_pairs(BufRO<Splat> splats, BufRO<uint> splat_count, BufRO<uint64_t> first_pairs, Scattered<uint> pair_tiles,
                Scattered<uint> pair_splats, Scattered<uint> pair_count, Camera camera, ThreadId id) {
    if (id.x >= splat_count[0]) {
        return;
    }
    const Splat splat = splats[id.x];
    uint64_t pair = first_pairs[id.x];
    for (uint y = splat.first_tile.y; y < splat.end_tile.y; ++y) {
        for (uint x = splat.first_tile.x; x < splat.end_tile.x; ++x, ++pair) {
            pair_tiles[pair] = y * camera.tiles().x + x;
            pair_splats[pair] = id.x;
        }
    }
    if (id.x + 1 == splat_count[0]) {
        pair_count[0] = uint(min(pair, uint64_t(uint.maxValue)));
    }
}

groupshared Splat batch[TILE * TILE];

/// A group draws one tile, from the front to the back. Its threads load the tile's splats together, a batch at a time.
[ingot_compute] [numthreads(TILE, TILE, 1)]
void draw(BufRO<Splat> splats, BufRO<uint> pair_splats, BufRO<uint> tile_starts, Scattered<uint> pixels, Camera camera,
          ThreadId id, GroupId group, GroupThreadId in_tile) {
    const uint tile = group.y * camera.tiles().x + group.x;
    const uint lane = in_tile.y * TILE + in_tile.x;
    const uint end = tile_starts[tile + 1];
    float3 colour = 0;
    float transmittance = 1;
    for (uint first = tile_starts[tile]; first < end; first += TILE * TILE) {
        GroupMemoryBarrierWithGroupSync();
        if (first + lane < end) {
            batch[lane] = splats[pair_splats[first + lane]];
        }
        GroupMemoryBarrierWithGroupSync();
        for (uint i = 0; i < min(end - first, TILE * TILE) && transmittance > 1e-4; ++i) {
            const float2 d = float2(id.xy) + 0.5 - batch[i].centre;
            const float distance = dot(batch[i].conic, float3(d.x * d.x, 2 * d.x * d.y, d.y * d.y));
            const float alpha = min(batch[i].opacity * exp(-0.5 * distance), 0.99);
            if (alpha >= LEAST_ALPHA) {
                colour += transmittance * alpha * batch[i].colour;
                transmittance *= 1 - alpha;
            }
        }
    }
    if (all(id.xy < camera.size)) {
        const uint3 levels = uint3(round(255 * saturate(colour)));
        pixels[id.y * camera.size.x + id.x] = levels.r | levels.g << 8 | levels.b << 16 | 0xff000000;
    }
}
