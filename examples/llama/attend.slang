// Attention for some new tokens, with rotary positions. A group takes one head of one token, and each team of eight
// lanes in it takes some of the tokens so far. The first head that shares a key also adds the token to the cache.
// HEAD, HEADS and SHARED_HEADS are defined by model.hpp.

static const int TEAMS = 32;
static const int AT_ONCE = 4;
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

// A weighted mean of values, as a softmax that takes its scores one by one.
struct Mean {
    float highest;
    float weights;
    Part sum;

    [mutating] void add(Part query, Part key, Part value, bool counts) {
        var score = 0.0;
        [ForceUnroll] for (int i = 0; i < 2 * PARTS; i++) score += dot(query.halves[i / 2][i % 2], key.halves[i / 2][i % 2]);
        [ForceUnroll] for (uint bit = 1; bit < 8; bit *= 2) score += WaveReadLaneAt(score, WaveGetLaneIndex() ^ bit);
        score = counts ? score * rsqrt(float(HEAD)) : highest;
        float before = exp(min(highest - score, 0.0)), weight = counts ? exp(min(score - highest, 0.0)) : 0.0;
        highest = max(highest, score);
        weights = weights * before + weight;
        [ForceUnroll] for (int i = 0; i < 2 * PARTS; i++) {
            sum.halves[i / 2][i % 2] = sum.halves[i / 2][i % 2] * before + value.halves[i / 2][i % 2] * weight;
        }
    }
};

groupshared float2 team_weights[TEAMS];
groupshared float4 team_sums[TEAMS][2 * HALF];

// Each row of `fresh` has a token's queries, keys and values. The first token's position is `done[0] + offset`. For
// each position and shared head, `cache` has a key and then a value.
[shader("compute")] [numthreads(8 * TEAMS, 1, 1)]
void attend(uniform StructuredBuffer<float4> fresh, uniform StructuredBuffer<float4> turns,
            uniform RWStructuredBuffer<float4> cache, uniform StructuredBuffer<int> done, uniform int offset,
            uniform RWStructuredBuffer<float> mixed, uint2 group : SV_GroupID, int thread : SV_GroupThreadID) {
    int head = int(group.x), token = int(group.y), team = thread / 8, lane = thread % 8;
    if (token * ROW >= fresh.getCount()) return;
    int first = done[0] + offset, shared_head = head / (HEADS / SHARED_HEADS);
    let query = rotated(load_part(fresh, token * ROW + head * 2 * HALF, lane), load_part(turns, (first + token) * 2 * HALF, lane));
    Mean mean = { -1e30, 0, {} };
    for (int start = 0; start <= token; start += TEAMS) {
        int other = min(start + team, token), at = other * ROW + (HEADS + shared_head) * 2 * HALF;
        let key = rotated(load_part(fresh, at, lane), load_part(turns, (first + other) * 2 * HALF, lane));
        let value = load_part(fresh, at + SHARED_HEADS * 2 * HALF, lane);
        mean.add(query, key, value, start + team <= token);
        [ForceUnroll] for (int i = 0; i < 2 * PARTS; i++) {
            let to = ((first + token) * SHARED_HEADS + shared_head) * 4 * HALF + i % 2 * HALF + i / 2 * 8 + lane;
            if (start + team == token && head % (HEADS / SHARED_HEADS) == 0 && i / 2 * 8 + lane < HALF) {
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
        [ForceUnroll] for (int i = 0; i < AT_ONCE; i++) mean.add(query, keys[i], values[i], start + i * TEAMS + team < first);
    }

    if (lane == 0) team_weights[team] = float2(mean.highest, mean.weights);
    [ForceUnroll] for (int i = 0; i < 2 * PARTS; i++) {
        if (i / 2 * 8 + lane < HALF) team_sums[team][i % 2 * HALF + i / 2 * 8 + lane] = mean.sum.halves[i / 2][i % 2];
    }
    GroupMemoryBarrierWithGroupSync();
    if (thread >= HEAD) return;
    float highest = -1e30, weights = 0.0, sum = 0.0;
    [ForceUnroll] for (int i = 0; i < TEAMS; i++) highest = max(highest, team_weights[i].x);
    [ForceUnroll] for (int i = 0; i < TEAMS; i++) {
        let weight = exp(team_weights[i].x - highest);
        weights += weight * team_weights[i].y;
        sum += weight * team_sums[i][thread / 4][thread % 4];
    }
    mixed[(token * HEADS + head) * HEAD + thread] = sum / weights;
}
