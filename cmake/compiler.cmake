# The compiler process, and the static library of its parts, which the tests of single passes link too.

add_library(ingot_passes STATIC)
ingot_library_sources(ingot_passes slang/ir slang/front slang/cuda slang/vulkan EXCEPT ${module_sources})
target_link_libraries(ingot_passes
    PUBLIC ingot_module ingot_shaders ingot_slang_headers Threads::Threads ${CMAKE_DL_LIBS})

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
