import ingot;

struct Node {
    uint value;
    uint other;
    Handle<Node> next;
    HandleRO<uint> payload;
}

struct Padded {
    double wide;
    uint narrow;
}

struct Pair {
    uint bias;
    Handle<uint> target;
}

[ingot_compute]
[numthreads(64, 1, 1)]
void add_one(HandleRO<uint> input, Handle<uint> output, ThreadId id) {
    if (id.x < output.count) {
        output[id.x] = input[id.x] + 1;
    }
}

// Each thread has a buffer of its own.
[ingot_compute]
[numthreads(64, 1, 1)]
void gather(BufRO<HandleRO<uint>> table, uint count, Scattered<uint> result, ThreadId id) {
    if (id.x < count) {
        let buffer = table[id.x];
        result[id.x] = buffer.count == 0 ? (buffer.is_null ? 7777 : 8888) : buffer[buffer.count - 1] * 1000 + buffer.count;
    }
}

[ingot_compute]
[numthreads(1, 1, 1)]
void walk(Handle<Node> head, Scattered<uint> result) {
    uint sum = 0;
    for (var node = head; !node.is_null; node = node[0].next) {
        sum = sum * 10 + node[0].value + node[0].payload[1];
        node[0].other = sum;
    }
    result[0] = sum;
}

// Two threads write different fields of one element.
[ingot_compute]
[numthreads(128, 1, 1)]
void fields(Handle<Node> nodes, ThreadId id) {
    let half_way = nodes.count;
    if (id.x < half_way) {
        nodes[id.x].value = id.x + 1;
    } else {
        nodes[id.x - half_way].other = id.x;
    }
}

[ingot_compute]
[numthreads(64, 1, 1)]
void atomics(Handle<uint> cells, Handle<float> sum, ThreadId id) {
    InterlockedAdd(cells[0], 2);
    InterlockedMax(cells[1], id.x);
    uint before;
    InterlockedCompareExchange(cells[2], 0, id.x + 1, before);
    if (before == 0) {
        InterlockedAdd(cells[3], 1);
    }
    InterlockedAdd(sum[0], 0.25);
}

[ingot_compute]
[numthreads(1, 1, 1)]
void store_handle(Handle<uint> source, Scattered<HandleRO<uint>> table) {
    table[0] = source;
    table[1] = Handle<uint>.null();
    table[2] = HandleRO<uint>(source.index);
}

[ingot_compute]
[numthreads(1, 1, 1)]
void padded(Handle<Padded> elements) {
    elements[1].narrow = elements.count;
}

[ingot_compute]
[numthreads(1, 1, 1)]
void in_broadcast(Pair pair) {
    pair.target[0] += pair.bias;
}

[ingot_compute]
[numthreads(1, 1, 1)]
void far(Handle<uint8_t> bytes, uint64_t at, Scattered<uint64_t> result) {
    result[0] = bytes.count64;
    result[1] = bytes[at];
    bytes[at + 1] = 99;
}

[ingot_compute]
[numthreads(1, 1, 1)]
void far_bound(Scattered<uint8_t> bytes, uint64_t at) {
    bytes[at] = 55;
}

// Slowly changes the first buffer of the table, and notes its length.
[ingot_compute]
[numthreads(1, 1, 1)]
void slow_stored(BufRO<Handle<uint>> table, uint rounds) {
    let buffer = table[0];
    var state = buffer[0];
    for (uint i = 0; i < rounds; i++) {
        state = state * state + i;
    }
    // The slot is looked up again, after the wait.
    let late = table[min(state, 0)];
    late[0] = state;
    late[1] = late.count;
}
