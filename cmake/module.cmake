# A SPIR-V module in memory, and the one pass that the library runs by itself.

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(grammar ${PROJECT_BINARY_DIR}/generated/spirv_grammar.cpp)
add_custom_command(OUTPUT ${grammar}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/generated
    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/cmake/spirv_grammar.py ${INGOT_SPIRV_GRAMMARS} ${grammar}
    DEPENDS cmake/spirv_grammar.py ${INGOT_SPIRV_GRAMMARS}/spirv.core.grammar.json
    VERBATIM)

set(module_sources assemble builder capabilities images module operations parse storage_formats)
list(TRANSFORM module_sources REPLACE .+ ${PROJECT_SOURCE_DIR}/slang/ir/\\0.cpp)
add_library(ingot_module STATIC ${grammar} ${module_sources})
ingot_library_sources(ingot_module)
target_link_libraries(ingot_module PUBLIC ingot_spirv_headers)
