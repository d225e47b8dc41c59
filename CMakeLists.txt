cmake_minimum_required(VERSION 3.25)
project(ingot VERSION 0.1.0 DESCRIPTION "A bindless GPU compute runtime on CUDA and Vulkan" LANGUAGES CXX)

option(INGOT_WITH_CUDA "Build the CUDA backend" ON)
option(INGOT_WITH_VULKAN "Build the Vulkan backend" ON)
option(INGOT_WITH_COMPILER "Build the shader compiler; without it only packs run" ON)
option(INGOT_WITH_CLUSTER "Build the library for several GPUs, if MPI is installed" ON)
option(INGOT_BUILD_PROGRAMS "Build the command, and with both backends the examples and the benchmark"
    ${PROJECT_IS_TOP_LEVEL})
option(INGOT_BUILD_PYTHON "Build the Python package" OFF)
option(INGOT_UNITY_BUILD "Compile the files of each folder together" ON)
include(CMakeDependentOption)
cmake_dependent_option(INGOT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL}
    "INGOT_WITH_CUDA;INGOT_WITH_VULKAN;INGOT_WITH_COMPILER" OFF)
if(INGOT_BUILD_TESTS OR (INGOT_BUILD_PROGRAMS AND INGOT_WITH_CUDA AND INGOT_WITH_VULKAN AND INGOT_WITH_COMPILER
        AND NOT SKBUILD))
    set(build_extras ON)
else()
    set(build_extras OFF)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(third_party/dependencies.cmake)

# A wheel is built in a temporary folder, where it must not look for anything later.
macro(ingot_forget_in_wheel variable)
    if(SKBUILD)
        set(${variable} "")
    endif()
endmacro()
ingot_forget_in_wheel(INGOT_SLANG_FOLDER)
ingot_forget_in_wheel(INGOT_NVRTC_FOLDER)

# The build tree has the shape of the install tree.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

# What the library and the compiler process both have.
add_library(ingot_shaders STATIC)
ingot_embed_shaders(ingot_shaders)
ingot_library_sources(ingot_shaders shaders)
add_library(ingot_common OBJECT slang/reflection.cpp slang/stored.cpp)
ingot_library_sources(ingot_common support)
target_compile_definitions(ingot_common PRIVATE INGOT_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
target_link_libraries(ingot_common PRIVATE ingot_msgpack ingot_rapidjson ingot_xxhash)
include(cmake/module.cmake)

# All of the library. A program that links this in place of ingot::ingot can call what the library does not export.
add_library(ingot_objects OBJECT slang/compiler.cpp slang/float_controls.cpp slang/image_formats.cpp slang/pack_file.cpp
    slang/pack_imports.cpp slang/packing.cpp slang/packs_in_use.cpp slang/soundness.cpp)
if(INGOT_WITH_COMPILER)
    target_sources(ingot_objects PRIVATE slang/cache.cpp slang/compiler_process.cpp slang/toolchain.cpp)
else()
    target_sources(ingot_objects PRIVATE runtime/absent/toolchain.cpp)
endif()
ingot_library_sources(ingot_objects pictures commands backend/schedule backend/memory backend/resources backend/resolve
    backend/graph backend runtime scheme tensor operands algorithms capi)
target_sources(ingot_objects INTERFACE $<TARGET_OBJECTS:ingot_common>)
target_include_directories(ingot_objects INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_compile_definitions(ingot_objects PRIVATE
    INGOT_PNG_FILE_NAME="${INGOT_PNG_FILE_NAME}"
    INGOT_JPEG_FILE_NAME="${INGOT_JPEG_FILE_NAME}"
    INGOT_SLANG_FILE_NAME="${INGOT_SLANG_FILE_NAME}"
    INGOT_SLANG_FOLDER="${INGOT_SLANG_FOLDER}")
target_link_libraries(ingot_objects
    PUBLIC ingot_fmt PRIVATE ingot_module ingot_shaders ingot_json ingot_dlpack ingot_codec_headers ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})

add_library(ingot SHARED)
add_library(ingot::ingot ALIAS ingot)
ingot_configure(ingot)
ingot_shared_library(ingot)
target_include_directories(ingot PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ingot PRIVATE ingot_objects)

if(INGOT_WITH_CUDA)
    ingot_add_backend(cuda backend/cuda)
    set_property(SOURCE slang/toolchain.cpp backend/cuda/matmul.cpp
        PROPERTY COMPILE_DEFINITIONS INGOT_NVRTC_FOLDER="${INGOT_NVRTC_FOLDER}")
else()
    target_sources(ingot_objects PRIVATE runtime/absent/cuda.cpp)
endif()
if(INGOT_WITH_VULKAN)
    ingot_add_backend(vulkan backend/vulkan capi/vulkan)
    set_property(SOURCE capi/vulkan/adoption.cpp PROPERTY COMPILE_DEFINITIONS INGOT_WITH_VULKAN)
else()
    target_sources(ingot_objects PRIVATE runtime/absent/vulkan.cpp capi/vulkan/adoption.cpp)
endif()
if(INGOT_WITH_COMPILER)
    include(cmake/compiler.cmake)
endif()
if(INGOT_WITH_CLUSTER)
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI 3.0 COMPONENTS CXX)
    if(MPI_FOUND)
        add_subdirectory(cluster)
    endif()
endif()

if(build_extras)
    add_library(ingot_headless_vulkan STATIC examples/engine/headless_vulkan.cpp)
    ingot_configure(ingot_headless_vulkan)
    # Each program brings the library, shared or as objects.
    target_include_directories(ingot_headless_vulkan PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(ingot_headless_vulkan PUBLIC ingot_volk ${CMAKE_DL_LIBS})
endif()
if(INGOT_BUILD_PROGRAMS OR INGOT_BUILD_TESTS)
    add_subdirectory(cli)
endif()
include(cmake/ingot-packs.cmake)
if(INGOT_BUILD_PROGRAMS AND build_extras)
    add_subdirectory(examples)
    add_subdirectory(bench)
endif()
if(INGOT_BUILD_PYTHON)
    add_subdirectory(python)
endif()
if(INGOT_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
include(cmake/package.cmake)
