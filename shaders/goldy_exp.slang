// Ingot's shader library, under the names that Goldy shaders use.
module goldy_exp;

__exported import ingot;

/// The same as `[ingot_compute]`.
[__AttributeUsage(_AttributeTargets.Function)]
public struct goldy_computeAttribute {}
