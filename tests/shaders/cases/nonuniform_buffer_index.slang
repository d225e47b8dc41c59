// Each thread can choose a different buffer from an array with NonUniformResourceIndex.
// run: --threads 4 --bind choice=2,0,1,2 --bind o=zeros:4 --bind sources.buffers[0]=1,2,3,4 --bind sources.buffers[1]=10,20,30,40 --bind sources.buffers[2]=100,200,300,400 --print o
// want: o: 100 2 30 400

struct Sources { StructuredBuffer<float> buffers[3]; };
StructuredBuffer<uint> choice;
RWStructuredBuffer<float> o;

float fetch(Sources from, uint which, uint i) { return from.buffers[NonUniformResourceIndex(which)][i]; }

[shader("compute")] [numthreads(4, 1, 1)]
void main(uniform Sources sources, uint t : SV_DispatchThreadID) {
    o[t] = fetch(sources, choice[t], t);
}
