// Ingot's shader library. It is embedded in the runtime, so `import ingot;` needs no search path.
module ingot;

__include "ingot/collectives.slang";
__include "ingot/debug.slang";
__include "ingot/derivatives.slang";
__include "ingot/entry.slang";
__include "ingot/handle.slang";
__include "ingot/interlocked.slang";
__include "ingot/math.slang";
