"""Shaders that several files of tests use."""


def typed(parameters, body, before="", size=64):
    return f"""import ingot;
{before}
[ingot_compute] [numthreads({size}, 1, 1)]
void run({parameters}, ThreadId id) {{ {body} }}"""


SCALE = typed("Scattered<float> data, float factor, uint count", "if (id.x < count) data[id.x] *= factor;")
ADD = typed("BufRO<float> a, BufRO<float> b, Scattered<float> c", "c[id.x] = a[id.x] + b[id.x];")
# It takes its time, and only then copies.
SLOW_COPY = typed(
    "BufRO<float> source, Scattered<float> target, uint rounds",
    """uint state = id.x + 1;
    for (uint i = 0; i < rounds; ++i) state = state * 1664525 + (state >> 7) + 1013904223;
    target[id.x] = source[id.x + (state == 0 && rounds == 0 ? 1 : 0)] + (state == 77 ? 1e-30 : 0);""",
)
PARTICLE = "struct Particle { float mass; float3 position; bool alive; uint16_t kind; };"
BLEND = """import ingot;
[Differentiable] [ingot_compute] [numthreads(32, 1, 1)]
void blend(DiffInput<REAL> x, DiffInput<REAL> weights, DiffOutput<REAL> y, REAL gain, uint count, ThreadId id) {
    if (id.x >= count) return;
    y.store(id.x, 7);
    REAL total = 0;
    [MaxIters(3)]
    for (uint i = 0; i < 3; ++i) total += weights[i] * x[(id.x + i) % count] * x[id.x];
    y.store(id.x, gain * total);
}"""
