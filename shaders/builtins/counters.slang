// Slang has no SPIR-V for the hidden counter of a RWStructuredBuffer. Macros give a shader's calls these names, and
// slang/ir/counters.cpp takes an atomic on a whole buffer for one on its counter.

extension<T, L : IBufferDataLayout> RWStructuredBuffer<T, L> {
    [ForceInline] uint ingot_IncrementCounter() {
        return spirv_asm { result:$$uint = OpAtomicIIncrement $this Device None };
    }
    [ForceInline] uint ingot_DecrementCounter() {
        uint before = spirv_asm { result:$$uint = OpAtomicIDecrement $this Device None };
        return before - 1;
    }
}
