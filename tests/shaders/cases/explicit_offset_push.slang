// A field with an explicit offset gets the value that it was given by name.
// run: --groups 1 --bind push.first=1 --bind push.second=2 --bind push.spare=0,0,0,0 --bind got=zeros:2 --print got
// want: got: 1 2
// refused: explicit offsets

// `spare` keeps a misplaced read inside the block.
struct Push { uint first; [[vk::offset(8)]] uint second; uint spare[4]; };
[[vk::push_constant]] Push push;
RWStructuredBuffer<uint> got;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    got[0] = push.first;
    got[1] = push.second;
}
