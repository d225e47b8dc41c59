# The compiler process, and the static library of its parts, which the tests of single passes link too.

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(grammar ${PROJECT_BINARY_DIR}/generated/spirv_grammar.cpp)
add_custom_command(OUTPUT ${grammar}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/generated
    COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/cmake/spirv_grammar.py ${INGOT_SPIRV_GRAMMARS} ${grammar}
    DEPENDS cmake/spirv_grammar.py ${INGOT_SPIRV_GRAMMARS}/spirv.core.grammar.json
    VERBATIM)

add_library(ingot_passes STATIC ${grammar})
ingot_library_sources(ingot_passes slang/ir slang/front slang/cuda slang/vulkan)
target_link_libraries(ingot_passes
    PUBLIC ingot_shaders ingot_slang_headers ingot_spirv_headers Threads::Threads ${CMAKE_DL_LIBS})

add_executable(ingot-compiler $<TARGET_OBJECTS:ingot_common>)
ingot_library_sources(ingot-compiler slang/helper)
target_link_libraries(ingot-compiler PRIVATE ingot_passes)
if(INGOT_WITH_CUDA)
    target_sources(ingot-compiler PRIVATE slang/nvrtc/nvrtc.cpp)
    target_link_libraries(ingot-compiler PRIVATE ingot_cuda_headers)
else()
    target_sources(ingot-compiler PRIVATE slang/nvrtc/absent.cpp)
endif()

# It is where the library looks first, as in an install tree. The expression keeps the configuration out of the path.
set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ingot)
set_target_properties(ingot-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder}$<0:>)
ingot_forget_in_wheel(folder)
target_compile_definitions(ingot_objects PRIVATE INGOT_COMPILER_FOLDER="${folder}")
add_dependencies(ingot ingot-compiler)
