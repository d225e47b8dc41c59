// A contraction that gathers its tiles straight from strided operands. The rows are the modes of A and the result, the
// columns those of B and the result, and the inner modes those of A and B. A group makes TILE_M by TILE_N results, and
// each of its threads EACH_M by EACH_N, in runs of four. The next tiles are fetched while the last are multiplied. If the
// inner index is one step, a group can take its columns in several PASSES, which share the staging of A.

#define THREADS_M (TILE_M / EACH_M)
#define THREADS_N (TILE_N / PASSES / EACH_N)
#define THREADS (THREADS_M * THREADS_N)
#define PADDING (TILE_K * 8)

// Each has A's part and then B's. A line is a row of A or a column of B.
groupshared Number staged[(TILE_M + TILE_N) * TILE_K + 2 * PADDING];
groupshared Index line_reads[TILE_M + TILE_N];
groupshared Index line_writes[TILE_M + TILE_N];

// One input's tile on its way to `staged`. The input is contiguous along the inner index if ALONG_K, and otherwise
// along lines that are STEP apart; neighbouring threads read neighbouring packs of WIDTH elements.
struct Tile<let IS_B : int, let LINES : int, let WIDTH : int, let ALONG_K : int, let STEP : int, let LOADS : int> {
    static const int PACKS = LINES * TILE_K / WIDTH;

    Lanes fetched[LOADS];

    // The line and the inner index at which a pack starts.
    [ForceInline]
    static uint2 place(uint pack) {
        if (ALONG_K != 0) {
            return uint2(pack / (TILE_K / WIDTH), pack % (TILE_K / WIDTH) * WIDTH);
        }
        let run = uint(LINES / STEP / WIDTH);
        let across = pack % (LINES / WIDTH);
        return uint2(across / run + across % run * (STEP * WIDTH), pack / (LINES / WIDTH));
    }

    // Where an element is in `staged`. The skew and the swizzle spread a wave's stores over the banks, and both keep
    // runs of four lines together.
    [ForceInline]
    static uint position(uint line, uint k) {
        let skew = ALONG_K != 0 ? k / WIDTH * (TILE_K / WIDTH <= 4 ? 8 : 4) : 0;
        let swizzle = STEP > 1 ? (line / (4 * STEP) & 3) * STEP : 0;
        return IS_B * (TILE_M * TILE_K + PADDING) + k * LINES + skew + (line ^ swizzle);
    }

    [mutating]
    [ForceInline]
    void fetch(Call call, Modes<INNER_RANK> inner, uint thread, Index first, Index end) {
        [unroll]
        for (int load = 0; load < LOADS; load++) {
            let pack = thread + load * THREADS;
            let at = place(pack);
            let k = first + Index(at.y);
            fetched[load] = Lanes.all(Number(0));
            if (((load + 1) * THREADS <= PACKS || pack < PACKS) && k < end) {
                let line = line_reads[IS_B * TILE_M + at.x];
                fetched[load] = IS_B != 0 ? call.read_b(line + inner.at(k).b) : call.read_a(line + inner.at(k).a);
            }
        }
    }

    [ForceInline]
    void stage(uint thread) {
        [unroll]
        for (int load = 0; load < LOADS; load++) {
            let pack = thread + load * THREADS;
            let at = place(pack);
            if ((load + 1) * THREADS <= PACKS || pack < PACKS) {
                [unroll]
                for (int i = 0; i < WIDTH; i++) {
                    let to = ALONG_K != 0 ? position(at.x, at.y) + i * LINES
                                          : (STEP > 1 ? position(at.x + i * STEP, at.y) : position(at.x, at.y) + i);
                    staged[to] = fetched[load].at[i];
                }
            }
        }
    }
};

#define LOADS_OF(lines, width) ((lines * TILE_K / width + THREADS - 1) / THREADS)
typealias TileA = Tile<0, TILE_M, A_WIDTH, A_ALONG_K, A_STEP, LOADS_OF(TILE_M, A_WIDTH)>;
typealias TileB = Tile<1, TILE_N, B_WIDTH, B_ALONG_K, 1, LOADS_OF(TILE_N, B_WIDTH)>;

// Lines past an edge read the first one again, and are not written.
void find_lines(Modes<RANK> rows, Modes<RANK> columns, uint thread, Offsets base, Offsets corner) {
    for (uint line = thread; line < TILE_M; line += THREADS) {
        let row = corner.result + Index(line);
        let at = rows.at(row < rows.count ? row : 0);
        line_reads[line] = base.a + at.a;
        line_writes[line] = base.result + at.result;
    }
    for (uint line = THREADS - 1 - thread; line < TILE_N; line += THREADS) {
        let column = corner.a + Index(line);
        let at = columns.at(column < columns.count ? column : 0);
        line_reads[TILE_M + line] = base.b + at.b;
        line_writes[TILE_M + line] = at.result;
    }
}

// A thread's part of the group's results.
struct Block {
    uint first_row;
    uint first_column;
    Number sums[EACH_N][EACH_M];

    // Where the runs of four start.
    uint row(int i) { return first_row + i / 4 * (4 * THREADS_M); }
    uint column(int j) { return first_column + j / 4 * (4 * THREADS_N); }

    [mutating]
    [ForceInline]
    void multiply(uint k) {
        Number of_a[EACH_M];
        [unroll]
        for (int i = 0; i < EACH_M; i++) {
            of_a[i] = staged[TileA.position(row(i), k) + i % 4];
        }
        [unroll]
        for (int j = 0; j < EACH_N; j++) {
            let of_b = staged[TileB.position(column(j), k) + j % 4];
            [unroll]
            for (int i = 0; i < EACH_M; i++) {
                sums[j][i] += of_a[i] * of_b;
            }
        }
    }

    [mutating]
    [ForceInline]
    void multiply() {
#if UNROLLS
        [unroll]
#endif
        for (uint k = 0; k < TILE_K; k++) {
            multiply(k);
        }
    }

    [ForceInline]
    void store(Call call, Index rows_left, Index columns_left) {
        [unroll]
        for (int j = 0; j < EACH_N; j++) {
            let own_column = column(j) + j % 4;
            [unroll]
            for (int i = 0; i < EACH_M; i += RESULT_WIDTH) {
                var lanes = Lanes.all(Number(0));
                [unroll]
                for (int lane = 0; lane < RESULT_WIDTH; lane++) {
                    lanes.at[lane] = sums[j][i + lane];
                }
                let own_row = row(i) + i % 4;
                let at = line_writes[own_row] + line_writes[TILE_M + own_column];
                if (Index(own_row) < rows_left && Index(own_column) < columns_left) {
                    call.write(at, lanes);
                }
            }
        }
    }
};

// By a group's number, `batch` gives its offsets, and `tiles` its first row (as `result`), column (as `a`) and inner
// index (as `b`).
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void contract(uniform Call call, uniform Modes<RANK> rows, uniform Modes<RANK> columns, uniform Modes<INNER_RANK> inner,
              uniform Modes<BATCH_RANK> batch, uniform Modes<4> tiles, uniform Index chunk,
              uint3 group : SV_GroupID, uint3 thread : SV_GroupThreadID) {
    let number = call.number_of(group);
    let corner = tiles.at(number);
    if (number >= batch.count || corner.result >= rows.count || corner.a >= columns.count) {
        return;
    }
    find_lines(rows, columns, thread.x, batch.at(number), corner);
    GroupMemoryBarrierWithGroupSync();

    Block block = {};
    block.first_row = thread.x % THREADS_M * 4;
    block.first_column = thread.x / THREADS_M * 4;
    let end = inner.count - corner.b < chunk ? inner.count : corner.b + chunk;
    TileA from_a;
    TileB from_b;
    from_a.fetch(call, inner, thread.x, corner.b, end);
    from_b.fetch(call, inner, thread.x, corner.b, end);
    for (var next = corner.b + TILE_K;; next += TILE_K) {
        from_a.stage(thread.x);
        from_b.stage(thread.x);
        GroupMemoryBarrierWithGroupSync();
        let is_last = ONE_STEP != 0 || next >= end;
        if (!is_last) {
            from_a.fetch(call, inner, thread.x, next, end);
            from_b.fetch(call, inner, thread.x, next, end);
        }
#if PASSES > 1
        [loop]
        for (int pass = 0; pass < PASSES && Index(pass * (TILE_N / PASSES)) < columns.count - corner.a; pass++) {
            Block own = block;
            own.first_column += pass * (TILE_N / PASSES);
            own.multiply();
            own.store(call, rows.count - corner.result, columns.count - corner.a);
        }
        return;
#else
        block.multiply();
        if (is_last) {
            block.store(call, rows.count - corner.result, columns.count - corner.a);
            return;
        }
        GroupMemoryBarrierWithGroupSync();
#endif
    }
}
