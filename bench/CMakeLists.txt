set(commit_source ${CMAKE_CURRENT_BINARY_DIR}/commit.cpp)
add_custom_target(ingot_bench_commit
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_source}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/commit.cmake
    BYPRODUCTS ${commit_source}
    COMMENT "Reading the commit"
    VERBATIM)

# The library exports neither of the two support files, and the baselines must find the same compilers as it does.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ingot_add_program(ingot-bench ${sources} ${commit_source}
    ${PROJECT_SOURCE_DIR}/support/failure.cpp ${PROJECT_SOURCE_DIR}/support/os_linux.cpp
    ${PROJECT_SOURCE_DIR}/support/pending_file_linux.cpp)
ingot_share_compilation(ingot-bench)
add_dependencies(ingot-bench ingot_bench_commit)
target_compile_definitions(ingot-bench PRIVATE
    INGOT_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}"
    INGOT_LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}"
    INGOT_SLANG_FILE_NAME="${INGOT_SLANG_FILE_NAME}"
    INGOT_SLANG_FOLDER="${INGOT_SLANG_FOLDER}"
    INGOT_NVRTC_FOLDER="${INGOT_NVRTC_FOLDER}")
target_link_libraries(ingot-bench PRIVATE
    ingot_cli11 ingot_cuda_headers ingot_headless_vulkan ingot_json ingot_slang_headers ${CMAKE_DL_LIBS})
ingot_compile_glsl(ingot-bench mix.comp mix_from_memory.comp sum.comp)

# everyday.slang.inc is that shader as a string literal. It is written at configuration, so that linters find it.
file(READ everyday.slang everyday)
file(CONFIGURE OUTPUT embedded/everyday.slang.inc CONTENT "R\"slang(@everyday@)slang\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS everyday.slang)
target_include_directories(ingot-bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

# Builds NAME_baselines.cu as a library that the benchmark loads: ingot_add_baselines(NAME [NVCC_OPTION...])
function(ingot_add_baselines name)
    set(baselines ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libingot-bench-${name}.so)
    add_custom_command(OUTPUT ${baselines}
        COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O2 -std=c++17 -shared -Xcompiler -fPIC -I${PROJECT_SOURCE_DIR} ${ARGN}
                -o ${baselines} ${CMAKE_CURRENT_SOURCE_DIR}/${name}_baselines.cu
        DEPENDS ${name}_baselines.cu ${name}_baselines.hpp
        VERBATIM)
    add_custom_target(ingot_bench_${name} DEPENDS ${baselines})
    add_dependencies(ingot-bench ingot_bench_${name})
    install(FILES ${baselines} TYPE LIB ${INGOT_EXTRAS})
endfunction()

# The baselines of the tensor and algorithm rows are cuBLASLt and CUB, which take a toolkit. Without one those rows are
# not run. CUB tunes its algorithms for the architecture that they are compiled for.
set(INGOT_BENCH_ARCHITECTURE 90 CACHE STRING "The compute capability that the benchmark's CUB baselines are built for")
set(own_code -gencode
    arch=compute_${INGOT_BENCH_ARCHITECTURE},code=[sm_${INGOT_BENCH_ARCHITECTURE},compute_${INGOT_BENCH_ARCHITECTURE}])
if(CUDAToolkit_NVCC_EXECUTABLE)
    ingot_add_baselines(algorithm ${own_code})
endif()
if(CUDAToolkit_NVCC_EXECUTABLE AND CUDA_cublasLt_LIBRARY)
    cmake_path(GET CUDA_cublasLt_LIBRARY PARENT_PATH cublas_folder)
    ingot_add_baselines(tensor ${own_code} -gencode arch=compute_75,code=compute_75
        -L${cublas_folder} -lcublasLt -Xlinker -rpath=${cublas_folder})
endif()

file(GLOB sources CONFIGURE_DEPENDS scaling/*.cpp)
ingot_add_program(ingot-scaling ${sources})
ingot_share_compilation(ingot-scaling)
