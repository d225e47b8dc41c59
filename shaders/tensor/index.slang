// Gathers and scatters. B holds indices into `axis`, and a thread moves one pack.
//
// Of equal indices the last wins, so a scatter first finds the winners. C's strides give an index's position among the
// indices. CLEAR zeros the winner of each index that is used, and VOTE raises the winner to that position.

#define GATHER 0
#define SCATTER 1
#define CLEAR 2
#define VOTE 3

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void move_by_index(uniform Call call, uniform Modes<RANK> kept, uniform Modes<1> axis, uint3 group : SV_GroupID,
                   uint3 thread : SV_GroupThreadID) {
    let number = (call.number_of(group) * THREADS + Index(thread.x)) * RESULT_WIDTH;
    if (number >= kept.count) {
        return;
    }
    let base = kept.at(number);
    let given = call.index_in_b(base.b);
    let index = given < 0 ? given + axis.count : given;
    let is_inside = index >= 0 && index < axis.count;
    let at = base.plus(axis.at(is_inside ? Index(index) : 0));
#if STEP == GATHER
    var lanes = Lanes.all(Number(0));
    if (is_inside) {
        lanes = call.read_a(at.a);
    }
    call.write(at.result, lanes);
#else
    if (!is_inside) {
        return;
    }
#if STEP == CLEAR
    call.result[call.place_in_result(Index(index))] = 0;
#elif STEP == VOTE
    InterlockedMax(call.result[call.place_in_result(Index(index))], uint(base.c));
#else
#if C_WIDTH
    if (call.index_in_c(Index(index)) != base.c) {
        return;
    }
#endif
    call.write(at.result, call.read_a(at.a));
#endif
#endif
}
