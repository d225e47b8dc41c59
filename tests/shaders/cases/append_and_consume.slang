// Append and consume buffers each have a counter, and an item past the end is counted but not stored.
// run: --threads 1 --bind source=1,2,3,4 --bind source.counter=3 --bind kept=zeros:3 --bind kept.counter=1 --print kept --print kept.counter --print source.counter
// want: kept: 0 0 3 1.5 2 1
// want: kept.counter: 4
// want: source.counter: 0

struct Item { uint id; float weight; };
ConsumeStructuredBuffer<uint> source;
AppendStructuredBuffer<Item> kept;

void keep(AppendStructuredBuffer<Item> list, uint id) { list.Append({id, id / 2.0}); }

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    for (int i = 0; i < 3; ++i) keep(kept, source.Consume());
}
