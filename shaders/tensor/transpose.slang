// A copy or cast whose input and result are contiguous along different modes. A group reads a square tile along the
// columns, which follow the input, and writes it along the rows, which follow the result.

groupshared Number tile[TILE * (TILE + 1)];
groupshared Index row_reads[TILE];
groupshared Index column_writes[TILE];

// A thread has WIDTH neighbours along one side of the tile, in each of ITEMS lines along the other.
#define WIDTH RESULT_WIDTH
#define ACROSS (TILE / WIDTH)
#define LINES (THREADS / ACROSS)
#define ITEMS (TILE / LINES)

// By a group's number, `batch` gives its offsets, and `tiles` its first column (as `result`) and row (as `a`).
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void transpose_tiles(uniform Call call, uniform Modes<RANK> columns, uniform Modes<RANK> rows,
                     uniform Modes<BATCH_RANK> batch, uniform Modes<4> tiles,
                     uint3 group : SV_GroupID, uint3 thread : SV_GroupThreadID) {
    let number = call.number_of(group);
    if (number >= batch.count) {
        return;
    }
    let base = batch.at(number);
    let corner = tiles.at(number);
    let columns_left = columns.count - corner.result;
    let rows_left = rows.count - corner.a;
    if (columns_left <= 0 || rows_left <= 0) {
        return;
    }
    if (thread.x < TILE) {
        row_reads[thread.x] = base.a + rows.at(thread.x < rows_left ? corner.a + thread.x : 0).a;
    } else if (thread.x < 2 * TILE) {
        let column = Index(thread.x - TILE);
        column_writes[column] = base.result + columns.at(column < columns_left ? corner.result + column : 0).result;
    }
    let along = int(thread.x % ACROSS) * WIDTH;
    let line = int(thread.x / ACROSS);
    let source = columns.at(along < columns_left ? corner.result + along : 0).a;
    let target = rows.at(along < rows_left ? corner.a + along : 0).result;
    GroupMemoryBarrierWithGroupSync();

    // Places past an edge read the first column or row again, and are not written.
    Lanes values[ITEMS];
    [ForceUnroll]
    for (int item = 0; item < ITEMS; item++) {
        values[item] = call.read_a(source + row_reads[line + item * LINES]);
    }
    [ForceUnroll]
    for (int item = 0; item < ITEMS; item++) {
        [ForceUnroll]
        for (int i = 0; i < WIDTH; i++) {
            tile[(line + item * LINES) * (TILE + 1) + along + i] = values[item].at[i];
        }
    }
    GroupMemoryBarrierWithGroupSync();

    [ForceUnroll]
    for (int item = 0; item < ITEMS; item++) {
        let column = line + item * LINES;
        var lanes = Lanes.all(Number(0));
        [ForceUnroll]
        for (int i = 0; i < WIDTH; i++) {
            lanes.at[i] = tile[(along + i) * (TILE + 1) + column];
        }
        if (column < columns_left && along < rows_left) {
            call.write(target + column_writes[column], lanes);
        }
    }
}
