// Attention for some new tokens, with rotary positions. A group takes one head of one token, and each team of eight
// lanes in it takes some of the tokens so far. The first head that shares a key also adds the token to the cache.

// model.hpp defines these. The defaults let the file compile alone.
#ifndef HEAD
#define HEAD 64
#define HEADS 9
#define SHARED_HEADS 3
#define WAVE 32
#endif

static const int WAVES = 8;
static const int TEAMS = WAVES * WAVE / 8;
static const int AT_ONCE = HEAD <= 64 ? 8 : 4;
static const int HALF = HEAD / 8;  // In float4s, like every offset here.
static const int PARTS = (HALF + 7) / 8;
static const int ROW = 2 * HALF * (HEADS + 2 * SHARED_HEADS);

// A lane's part of a head. A rotation pairs an element of the first half with the same one of the second.
struct Part {
    float4 halves[PARTS][2];
};

Part load_part<B : IArray<float4>>(B from, int start, int lane) {
    Part part = {};
    [ForceUnroll] for (int i = 0; i < PARTS; i++) {
        if (HALF % 8 == 0 || 8 * i + lane < HALF) {
            part.halves[i] = { from[start + 8 * i + lane], from[start + HALF + 8 * i + lane] };
        }
    }
    return part;
}

// A turn is the cosines, and then the sines.
Part rotated(Part part, Part turn) {
    [ForceUnroll] for (int i = 0; i < PARTS; i++) {
        let x = part.halves[i];
        let by = turn.halves[i];
        part.halves[i] = { x[0] * by[0] - x[1] * by[1], x[1] * by[0] + x[0] * by[1] };
    }
    return part;
}

// Adds up the lanes of a wave whose numbers differ only in the bits from `low` up to `high`.
float total(float value, uint low, uint high) {
    [ForceUnroll] for (uint bit = 1; bit < WAVE; bit *= 2) {
        if (bit >= low && bit < high) value += WaveReadLaneAt(value, WaveGetLaneIndex() ^ bit);
    }
    return value;
}

// A weighted mean of values, as a softmax that takes its scores a few at a time.
struct Mean {
    float highest;
    float weights;
    Part sum;

    [mutating] void raise(float score) {
        let scale = exp(min(highest - score, 0.0));
        highest = max(highest, score);
        weights *= scale;
        [ForceUnroll] for (int i = 0; i < 2 * PARTS; i++) sum.halves[i / 2][i % 2] *= scale;
    }

    // Only the first `count` of the keys and values count.
    [mutating] void add<let N : int>(Part query, Part keys[N], Part values[N], int count) {
        float scores[N];
        var best = highest;
        [ForceUnroll] for (int n = 0; n < N; n++) {
            var score = 0.0;
            [ForceUnroll] for (int i = 0; i < 2 * PARTS; i++) score += dot(query.halves[i / 2][i % 2], keys[n].halves[i / 2][i % 2]);
            scores[n] = select(n < count, total(score, 1, 8) * rsqrt(float(HEAD)), -2e30);
            best = max(best, scores[n]);
        }
        raise(best);
        [ForceUnroll] for (int n = 0; n < N; n++) {
            let weight = exp(scores[n] - highest);
            weights += weight;
            [ForceUnroll] for (int i = 0; i < 2 * PARTS; i++) sum.halves[i / 2][i % 2] += weight * values[n].halves[i / 2][i % 2];
        }
    }
};

groupshared float wave_highest[WAVES];
groupshared float wave_weights[WAVES];
groupshared float wave_sums[WAVES][HEAD];

// Each row of `fresh` has a token's queries, keys and values. The first token's position is `done[0] + offset`. For
// each position and shared head, `cache` has a key and then a value.
[shader("compute")] [numthreads(8 * TEAMS, 1, 1)]
void attend(uniform StructuredBuffer<float4> fresh, uniform StructuredBuffer<float4> turns,
            uniform RWStructuredBuffer<float4> cache, uniform StructuredBuffer<int> done, uniform int offset,
            uniform RWStructuredBuffer<float> mixed, uint2 group : SV_GroupID, int thread : SV_GroupThreadID) {
    int head = int(group.x), token = int(group.y), wave = thread / WAVE, team = thread / 8, lane = thread % 8;
    if (token * ROW >= fresh.getCount()) return;
    int first = done[0] + offset, shared_head = head / (HEADS / SHARED_HEADS);
    let query = rotated(load_part(fresh, token * ROW + head * 2 * HALF, lane), load_part(turns, (first + token) * 2 * HALF, lane));
    Mean mean = { -1e30, 0, {} };
    // The last teams take the new tokens, since they have the fewest old ones.
    for (int start = (WAVES - 1 - wave) * WAVE / 8; start <= token; start += TEAMS) {
        int own = start + team % (WAVE / 8), other = min(own, token), at = other * ROW + (HEADS + shared_head) * 2 * HALF;
        let key = rotated(load_part(fresh, at, lane), load_part(turns, (first + other) * 2 * HALF, lane));
        let value = load_part(fresh, at + SHARED_HEADS * 2 * HALF, lane);
        mean.add<1>(query, { key }, { value }, token + 1 - own);
        [ForceUnroll] for (int i = 0; i < 2 * PARTS; i++) {
            let to = ((first + token) * SHARED_HEADS + shared_head) * 4 * HALF + i % 2 * HALF + i / 2 * 8 + lane;
            if (own == token && head % (HEADS / SHARED_HEADS) == 0 && i / 2 * 8 + lane < HALF) {
                cache[to] = key.halves[i / 2][i % 2];
                cache[to + 2 * HALF] = value.halves[i / 2][i % 2];
            }
        }
    }
    for (int start = 0; start < first; start += AT_ONCE * TEAMS) {
        Part keys[AT_ONCE], values[AT_ONCE];
        [ForceUnroll] for (int i = 0; i < AT_ONCE; i++) {
            let at = (min(start + i * TEAMS + team, first - 1) * SHARED_HEADS + shared_head) * 4 * HALF;
            keys[i] = load_part(cache, at, lane);
            values[i] = load_part(cache, at + 2 * HALF, lane);
        }
        mean.add(query, keys, values, (first - start - team + TEAMS - 1) / TEAMS);
    }

    let own_highest = WaveActiveMax(mean.highest);
    if (WaveIsFirstLane()) wave_highest[wave] = own_highest;
    GroupMemoryBarrierWithGroupSync();
    var highest = mean.highest;
    [ForceUnroll] for (int i = 0; i < WAVES; i++) highest = max(highest, wave_highest[i]);
    mean.raise(highest);
    let weights = total(mean.weights, 8, WAVE);
    if (WaveIsFirstLane()) wave_weights[wave] = weights;
    [ForceUnroll] for (int i = 0; i < 8 * PARTS; i++) {
        let sum = total(mean.sum.halves[i / 8][i / 4 % 2][i % 4], 8, WAVE);
        if (thread % WAVE < 8 && i / 8 * 8 + lane < HALF) wave_sums[wave][4 * (i / 4 % 2 * HALF + i / 8 * 8 + lane) + i % 4] = sum;
    }
    GroupMemoryBarrierWithGroupSync();
    for (int at = thread; at < HEAD; at += WAVES * WAVE) {
        float2 sums = 0;
        [ForceUnroll] for (int i = 0; i < WAVES; i++) sums += float2(wave_sums[i][at], wave_weights[i]);
        mixed[(token * HEADS + head) * HEAD + at] = sums.x / sums.y;
    }
}
