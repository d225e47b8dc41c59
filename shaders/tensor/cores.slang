// A contraction of 16-bit floats on the matrix cores. Its modes are those of contract.slang. A group makes TILE_M by
// TILE_N results, and each of its waves EACH_M by EACH_N, in fragments of 16 x 16. The next tiles are fetched while
// the last are multiplied.

using namespace linalg;

#define WAVES_M (TILE_M / EACH_M)
#define WAVES (WAVES_M * (TILE_N / EACH_N))
#define THREADS (WAVES * WAVE)
// Each staged line has a pack of padding, which spreads a fragment over the banks.
#define PACKS_OF(lines, along_k) (along_k != 0 ? lines * (TILE_K / 8 + 1) : TILE_K * (lines / 8 + 1))
#define A_PACKS PACKS_OF(TILE_M, A_ALONG_K)
#define TILE_PACKS (A_PACKS + PACKS_OF(TILE_N, B_ALONG_K))
// On their way out, 16 columns of each wave's results pass through the same memory.
#define STRIP_PITCH (EACH_M / 4 + 1)
#define STRIP_PACKS (16 * STRIP_PITCH)

groupshared uint4 staged[TILE_PACKS > WAVES * STRIP_PACKS ? TILE_PACKS : WAVES * STRIP_PACKS];

typealias FragmentA = CoopMat<ELEMENT, MemoryScope.Subgroup, 16, 16, CoopMatMatrixUse.MatrixA>;
typealias FragmentB = CoopMat<ELEMENT, MemoryScope.Subgroup, 16, 16, CoopMatMatrixUse.MatrixB>;
typealias Sum = CoopMat<float, MemoryScope.Subgroup, 16, 16, CoopMatMatrixUse.MatrixAccumulator>;

// One input's tile on its way to `staged`, in packs of eight. They lie along the inner index if ALONG_K, and otherwise
// along the lines. A line is a row of A or a column of B.
struct Tile<let IS_B : int, let LINES : int, let ALONG_K : int, let LOADS : int> {
    static const int ACROSS = (ALONG_K != 0 ? TILE_K : LINES) / 8;
    static const int PITCH = ACROSS + 1;

    Index reads[LOADS];
    uint4 fetched[LOADS];

    // The line and the inner index at which a thread's pack starts.
    [ForceInline]
    static uint2 place(uint thread, int load) {
        let across = thread % ACROSS * 8;
        let down = thread / ACROSS + load * (THREADS / ACROSS);
        return ALONG_K != 0 ? uint2(down, across) : uint2(across, down);
    }

    [ForceInline]
    static uint position(uint line, uint k) {
        return IS_B * A_PACKS + (ALONG_K != 0 ? line * PITCH + k / 8 : k * PITCH + line / 8);
    }

    // Lines past an edge read the first one again, and are not written.
    [mutating]
    [ForceInline]
    void find(Modes<RANK> lines, uint thread, Index first, Index base) {
        [ForceUnroll]
        for (int load = 0; load < LOADS; load++) {
            let line = first + Index(place(thread, load).x);
            let at = lines.at(line < lines.count ? line : 0);
            reads[load] = base + (IS_B != 0 ? at.b : at.a);
        }
    }

    [mutating]
    [ForceInline]
    void fetch(Call call, Modes<INNER_RANK> inner, uint thread, Index first) {
        [ForceUnroll]
        for (int load = 0; load < LOADS; load++) {
            let k = first + Index(place(thread, load).y);
            let at = inner.at(k < inner.count ? k : 0);
            fetched[load] = IS_B != 0 ? call.words_of_b(reads[load] + at.b) : call.words_of_a(reads[load] + at.a);
        }
    }

    // Packs past the end of the inner index, of which `left` remains, read its start and now become zeros.
    [mutating]
    [ForceInline]
    void put(uint thread, Index left) {
        if (left < TILE_K) {
            [ForceUnroll]
            for (int load = 0; load < LOADS; load++) {
                fetched[load] = select(Index(place(thread, load).y) < left, fetched[load], uint4(0));
            }
        }
        [ForceUnroll]
        for (int load = 0; load < LOADS; load++) {
            let at = place(thread, load);
            staged[position(at.x, at.y)] = fetched[load];
        }
    }
};

typealias TileA = Tile<0, TILE_M, A_ALONG_K, TILE_M * TILE_K / 8 / THREADS>;
typealias TileB = Tile<1, TILE_N, B_ALONG_K, TILE_N * TILE_K / 8 / THREADS>;

#if A_ALONG_K
#define A_LAYOUT CoopMatMatrixLayout.RowMajor
#else
#define A_LAYOUT CoopMatMatrixLayout.ColumnMajor
#endif
#if B_ALONG_K
#define B_LAYOUT CoopMatMatrixLayout.ColumnMajor
#else
#define B_LAYOUT CoopMatMatrixLayout.RowMajor
#endif

// A wave's part of the group's results.
struct Block {
    uint first_row;
    uint first_column;
    Sum sums[EACH_N / 16][EACH_M / 16];

    [mutating]
    [ForceInline]
    void multiply(uint k) {
        FragmentA of_a[EACH_M / 16];
        [ForceUnroll]
        for (int i = 0; i < EACH_M / 16; i++) {
            of_a[i] = FragmentA.Load<A_LAYOUT>(staged, TileA.position(first_row + 16 * i, k), TileA.PITCH);
        }
        [ForceUnroll]
        for (int j = 0; j < EACH_N / 16; j++) {
            let of_b = FragmentB.Load<B_LAYOUT>(staged, TileB.position(first_column + 16 * j, k), TileB.PITCH);
            [ForceUnroll]
            for (int i = 0; i < EACH_M / 16; i++) {
                sums[j][i] = coopMatMulAdd<float, false>(of_a[i], of_b, sums[j][i]);
            }
        }
    }
};

// Writes a wave's strip, whose first result is at `row` and `column`.
void write_strip(Call call, Modes<RANK> rows, Modes<RANK> columns, Index base, Index row, Index column) {
    for (uint pack = WaveGetLaneIndex(); pack < 16 * (EACH_M / 4); pack += WAVE) {
        let down = pack % (EACH_M / 4);
        let across = pack / (EACH_M / 4);
        let values = asfloat(staged[wave_number() * STRIP_PACKS + across * STRIP_PITCH + down]);
        [ForceUnroll]
        for (int i = 0; i < 4; i += RESULT_WIDTH) {
            let own_row = row + Index(4 * down + i);
            if (own_row < rows.count && column + Index(across) < columns.count) {
                let lanes = Lanes({ values[i], values.y, values.z, values.w });
                call.write(base + rows.at(own_row).result + columns.at(column + Index(across)).result, lanes);
            }
        }
    }
}

// By a group's number, `batch` gives its offsets, and `tiles` its first row (as `result`) and column (as `a`).
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void contract_on_cores(uniform Call call, uniform Modes<RANK> rows, uniform Modes<RANK> columns,
                       uniform Modes<INNER_RANK> inner, uniform Modes<BATCH_RANK> batch, uniform Modes<4> tiles,
                       uint3 group : SV_GroupID) {
    let number = call.number_of(group);
    let corner = tiles.at(number);
    if (number >= batch.count || corner.result >= rows.count || corner.a >= columns.count) {
        return;
    }
    let base = batch.at(number);
    let thread = wave_number() * WAVE + WaveGetLaneIndex();
    TileA from_a;
    TileB from_b;
    from_a.find(rows, thread, corner.result, base.a);
    from_b.find(columns, thread, corner.a, base.b);
    from_a.fetch(call, inner, thread, 0);
    from_b.fetch(call, inner, thread, 0);

    Block block;
    block.first_row = wave_number() % WAVES_M * EACH_M;
    block.first_column = wave_number() / WAVES_M * EACH_N;
    [ForceUnroll]
    for (int i = 0; i < EACH_M * EACH_N / 256; i++) {
        block.sums[i / (EACH_M / 16)][i % (EACH_M / 16)] = Sum(0.0);
    }
    for (Index k = 0; k < inner.count; k += TILE_K) {
        from_a.put(thread, inner.count - k);
        from_b.put(thread, inner.count - k);
        GroupMemoryBarrierWithGroupSync();
        from_a.fetch(call, inner, thread, k + TILE_K);
        from_b.fetch(call, inner, thread, k + TILE_K);
        [ForceUnroll]
        for (int part = 0; part < TILE_K; part += 16) {
            block.multiply(part);
        }
        GroupMemoryBarrierWithGroupSync();
    }
    [ForceUnroll]
    for (int j = 0; j < EACH_N / 16; j++) {
        [ForceUnroll]
        for (int i = 0; i < EACH_M / 16; i++) {
            block.sums[j][i].Store<CoopMatMatrixLayout.ColumnMajor>(staged, wave_number() * STRIP_PACKS + 4 * i,
                                                                    STRIP_PITCH);
        }
        GroupMemoryBarrierWithGroupSync();
        write_strip(call, rows, columns, base.result, corner.result + Index(block.first_row),
                    corner.a + Index(block.first_column + 16 * j));
        GroupMemoryBarrierWithGroupSync();
    }
}
