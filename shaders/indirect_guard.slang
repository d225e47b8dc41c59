// Vulkan leaves indirect counts past the limit undefined, so each indirect dispatch reads this kernel's copy of them.
[shader("compute")]
[numthreads(1, 1, 1)]
void guard(uniform uint* counts, uniform uint* allowed, uniform uint* refused, uniform uint3 limit) {
    let groups = uint3(counts[0], counts[1], counts[2]);
    let refuse = any(groups > limit);
    for (uint axis = 0; axis < 3; axis++) {
        allowed[axis] = refuse ? 0 : groups[axis];
        if (refuse) {
            refused[axis] = groups[axis];
        }
    }
}
