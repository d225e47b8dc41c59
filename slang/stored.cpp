// The names below, down to `PackedProgram`, and the numbers of their enumerations are the format of packs. Members can
// be added, and enumerators at the end; nothing can be renamed.
#include "slang/stored.hpp"

#include "slang/serialiser.hpp"

namespace ingot::stored {

INGOT_STORED(Field, name, type, offset);
INGOT_STORED(DataType, name, kind, size, alignment, stride, scalar, element, count, element_stride, fields, access,
             dimensions, is_column_major, widest_vector, layered, cube);
INGOT_STORED(Parameter, name, kind, type, access, index, words, used, dimensions, layered, cube, has_atomics,
             table_length, is_global);
INGOT_STORED(Reflection, entry, group_size, parameters, types, binding_count, word_count, uses_handles, reaches_further,
             not_portable);
INGOT_STORED(ArgumentLayout::Place, block, offset);
INGOT_STORED(ArgumentLayout::Block, size, address);
INGOT_STORED(ArgumentLayout::Buffer, parameter, place, size_unit);
INGOT_STORED(ArgumentLayout::Value, source_offset, size, place);
INGOT_STORED(ArgumentLayout::Image, parameter, place, loads);
INGOT_STORED(ArgumentLayout::SamplerWord, parameter, place, compares);
INGOT_STORED(ArgumentLayout, blocks, buffers, values, images, sampler_words);
INGOT_STORED(CompileTarget, format, architecture, checked, keeps_denormals, keeps_specials, rounds_to_nearest,
             loads_speculatively, ends_long_loops, cuda_version);
INGOT_STORED(CompiledShader, target, code, symbol, reflection, arguments, cuda_source, print_formats, warnings,
             from_cache, capabilities, groupshared_bytes, atomic_features, matrix_forms, analysis);
INGOT_STORED(IndexTerm, op, bits, is_signed, operands);
INGOT_STORED(BufferAccess, parameter, kind, index, condition, stride, offset, size, is_dense, fits_registers);
INGOT_STORED(ThreadAccesses, obstacle, digest, terms, accesses, listed, measured);
INGOT_STORED(PipelineOptions, entry, name, float_mode, prepare_indirect, prepare_batch, bounds_checks, resident_groups,
             backward, variant);
INGOT_STORED(PackedBuild, target, shader, size, refusal);
INGOT_STORED(PackedImport, path, hash);
INGOT_STORED(PackedProgram, key, file, options, builds, imports);

INGOT_STORED(Define, name, value);
INGOT_STORED(Constant, name, value);
INGOT_STORED(ShaderOptions, search_paths, defines, optimization, layout, matrix_layout, constants);
INGOT_STORED(ShaderDesc, source, path, options, is_file, folder);
INGOT_STORED(KeptBuffer, parameter, is_bounded);
INGOT_STORED(PartShape, is_guarded, kept, positions);
INGOT_STORED(FusedPart, shader, options, digest, shape);
INGOT_STORED(CompileJob, kind, shader, target, options, parts, slang, nvrtc, revision, folder);
INGOT_STORED(Error, code, message);
INGOT_STORED(CompileOutcome, failed, error, shader, dependencies);

std::string bytes_of(const CompiledShader& shader) { return to_bytes(shader); }
std::string bytes_of(const CompileJob& job) { return to_bytes(job); }
std::string bytes_of(const CompileOutcome& outcome) { return to_bytes(outcome); }
std::string bytes_of(const ThreadAccesses& accesses) { return to_bytes(accesses); }
std::string bytes_of(const std::vector<PackedProgram>& programs) { return to_bytes(programs); }

CompiledShader read_code(std::string_view bytes) { return from_bytes<CompiledShader>(bytes); }
CompileJob read_job(std::string_view bytes) { return from_bytes<CompileJob>(bytes); }
CompileOutcome read_outcome(std::string_view bytes) { return from_bytes<CompileOutcome>(bytes); }
ThreadAccesses read_accesses(std::string_view bytes) { return from_bytes<ThreadAccesses>(bytes); }
std::vector<PackedProgram> read_programs(std::string_view bytes) {
    return from_bytes<std::vector<PackedProgram>>(bytes);
}

}  // namespace ingot::stored
