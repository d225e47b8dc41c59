import ingot;

/// The grid is staggered: a cell holds the flow through its left and top faces, in cells a frame.
static const int SIZE = 256;
/// Dye is finer than the flow that carries it.
static const int DYE_SIZE = 512;
static const float DYE_SCALE = float(DYE_SIZE) / SIZE;

/// On several GPUs, each works on the rows from TOP up to BOTTOM, and its buffers start at the row ORIGIN.
#ifndef TOP
#define TOP 0
#define BOTTOM SIZE
#define ORIGIN 0
#endif

int2 cell_of(ThreadId id, int size = SIZE) {
    return int2(id.x, id.y + TOP * size / SIZE);
}

/// Cells beyond the edge repeat the nearest one.
uint at(int2 cell, int size = SIZE) {
    const int scale = size / SIZE;
    const int2 inside = clamp(cell, int2(0, TOP * scale), int2(size, BOTTOM * scale) - 1);
    return uint((inside.y - ORIGIN * scale) * size + inside.x);
}

/// Nothing flows through the walls.
float2 flow(BufRO<float2> velocity, int2 cell) {
    const float2 faces = velocity[at(cell)];
    return float2(cell.x > 0 && cell.x < SIZE ? faces.x : 0, cell.y > 0 && cell.y < SIZE ? faces.y : 0);
}

vector<float, N> bilinear<let N : int>(BufRO<vector<float, N>> field, float2 point, int size) {
    const int2 cell = int2(floor(point));
    const float2 t = point - floor(point);
    return lerp(lerp(field[at(cell, size)], field[at(cell + int2(1, 0), size)], t.x),
                lerp(field[at(cell + int2(0, 1), size)], field[at(cell + 1, size)], t.x), t.y);
}

float2 flow_at(BufRO<float2> velocity, float2 point) {
    return float2(bilinear(velocity, point - float2(0, 0.5), SIZE).x,
                  bilinear(velocity, point - float2(0.5, 0), SIZE).y);
}

static const int JETS = 3;
static const float3 COLORS[JETS] = { { 1.0, 0.36, 0.05 }, { 0.04, 0.55, 1.0 }, { 0.9, 0.06, 0.42 } };

/// The jets circle the middle, and sway as they blow past it.
struct Jet {
    float2 direction;
    /// From 1 at the nozzle down to 0.
    float strength;

    __init(int index, float time, float2 point) {
        const float angle = TAU * index / JETS + 0.009 * time;
        const float aim = angle + PI + 0.3 + 0.35 * sin(0.11 * time + 2 * index);
        const float2 offset = point - SIZE * (0.5 + 0.4 * float2(cos(angle), sin(angle)));
        direction = float2(cos(aim), sin(aim));
        strength = exp(-dot(offset, offset) / 30);
    }
}

[ingot_compute]
[numthreads(32, 8, 1)]
void find_curl(BufRO<float2> velocity, Scattered<float> curl, ThreadId id) {
    const int2 cell = cell_of(id);
    const float2 here = flow(velocity, cell);
    curl[at(cell)] = here.y - flow(velocity, cell - int2(1, 0)).y - here.x + flow(velocity, cell - int2(0, 1)).x;
}

/// Adds the jets, and gives eddies back the spin that interpolation takes from them.
[ingot_compute]
[numthreads(32, 8, 1)]
void stir(BufRO<float> curl, Scattered<float2> velocity, float time, ThreadId id) {
    const int2 cell = cell_of(id);
    const float2 slope = float2(abs(curl[at(cell + int2(1, 0))]) - abs(curl[at(cell - int2(1, 0))]),
                                abs(curl[at(cell + int2(0, 1))]) - abs(curl[at(cell - int2(0, 1))]));
    float2 result = velocity[at(cell)] + 0.16 * curl[at(cell)] * float2(slope.y, -slope.x) / (length(slope) + 1e-3);
    for (int i = 0; i < JETS; ++i) {
        const Jet jet = Jet(i, time, float2(cell));
        result = lerp(result, 6 * jet.direction, jet.strength);
    }
    velocity[at(cell)] = result;
}

/// Each face takes the flow from where its fluid was a frame ago.
[ingot_compute]
[numthreads(32, 8, 1)]
void advect(BufRO<float2> velocity, Scattered<float2> result, ThreadId id) {
    const int2 cell = cell_of(id);
    const float2 left = cell + float2(0, 0.5);
    const float2 top = cell + float2(0.5, 0);
    result[at(cell)] = float2(flow_at(velocity, left - flow_at(velocity, left)).x,
                              flow_at(velocity, top - flow_at(velocity, top)).y);
}

[ingot_compute]
[numthreads(32, 8, 1)]
void find_divergence(BufRO<float2> velocity, Scattered<float> divergence, ThreadId id) {
    const int2 cell = cell_of(id);
    const float2 here = flow(velocity, cell);
    divergence[at(cell)] = flow(velocity, cell + int2(1, 0)).x - here.x + flow(velocity, cell + int2(0, 1)).y - here.y;
}

/// One Jacobi iteration. It is damped, or a checkerboard in the error would never fade.
[ingot_compute]
[numthreads(32, 8, 1)]
void relax(BufRO<float> divergence, BufRO<float> pressure, Scattered<float> result, ThreadId id) {
    const int2 cell = cell_of(id);
    const float around = pressure[at(cell - int2(1, 0))] + pressure[at(cell + int2(1, 0))] +
                         pressure[at(cell - int2(0, 1))] + pressure[at(cell + int2(0, 1))];
    result[at(cell)] = lerp(pressure[at(cell)], (around - divergence[at(cell)]) / 4, 0.95);
}

[ingot_compute]
[numthreads(32, 8, 1)]
void project(BufRO<float> pressure, Scattered<float2> velocity, ThreadId id) {
    const int2 cell = cell_of(id);
    const float2 behind = float2(pressure[at(cell - int2(1, 0))], pressure[at(cell - int2(0, 1))]);
    const float2 result = velocity[at(cell)] - (pressure[at(cell)] - behind);
    velocity[at(cell)] = float2(cell.x > 0 ? result.x : 0, cell.y > 0 ? result.y : 0);
}

/// Moves the dye along the flow, and adds more at the jets.
[ingot_compute]
[numthreads(32, 8, 1)]
void carry(BufRO<float2> velocity, BufRO<float3> dye, Scattered<float3> result, float time, ThreadId id) {
    const int2 cell = cell_of(id, DYE_SIZE);
    const float2 point = (cell + 0.5) / DYE_SCALE;
    float3 color = 0.985 * bilinear(dye, (point - flow_at(velocity, point)) * DYE_SCALE - 0.5, DYE_SIZE);
    for (int i = 0; i < JETS; ++i) {
        color += 1.2 * Jet(i, time, point).strength * COLORS[i];
    }
    result[at(cell, DYE_SIZE)] = color;
}

/// Lights the dye from the top left, and packs it as RGBA bytes.
[ingot_compute]
[numthreads(32, 8, 1)]
void shade(BufRO<float3> dye, Scattered<uint> pixels, ThreadId id) {
    const int2 cell = cell_of(id, DYE_SIZE);
    const float relief = length(dye[at(cell + 1, DYE_SIZE)]) - length(dye[at(cell - 1, DYE_SIZE)]);
    const float3 light = float3(0.006, 0.008, 0.02) + dye[at(cell, DYE_SIZE)] * clamp(1 + 2 * relief, 0.6, 1.6);
    const uint3 bytes = uint3(255 * pow(1 - exp(-1.3 * light), 0.75));
    pixels[at(cell, DYE_SIZE)] = bytes.r | bytes.g << 8 | bytes.b << 16 | 0xff000000;
}
