cmake_minimum_required(VERSION 3.25)
project(ingot VERSION 0.1.0 DESCRIPTION "A bindless GPU compute runtime on CUDA and Vulkan" LANGUAGES CXX)

option(INGOT_BUILD_PROGRAMS "Build the command, the examples and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(third_party/dependencies.cmake)

# The build tree has the shape of the install tree.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

add_library(ingot SHARED)
add_library(ingot::ingot ALIAS ingot)
ingot_configure(ingot)
foreach(folder support commands slang backend backend/cuda backend/vulkan runtime scheme tensor)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(ingot PRIVATE ${sources})
endforeach()
ingot_embed_shaders(ingot)
set_target_properties(ingot PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_include_directories(ingot
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(ingot PRIVATE
    INGOT_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}"
    INGOT_SLANG_FILE_NAME="${INGOT_SLANG_FILE_NAME}"
    INGOT_SLANG_FOLDER="${INGOT_SLANG_FOLDER}"
    INGOT_NVRTC_FOLDER="${INGOT_NVRTC_FOLDER}")
target_link_libraries(ingot PRIVATE
    ingot_slang_headers ingot_cuda_headers ingot_vulkan_headers ingot_xxhash ingot_json ingot_dlpack
    fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ingot PRIVATE
    LINKER:--no-undefined LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)

install(TARGETS ingot)
install(DIRECTORY include/ingot TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
ingot_install_compilers(${CMAKE_INSTALL_LIBDIR}/ingot)

if(INGOT_BUILD_PROGRAMS OR INGOT_BUILD_TESTS)
    add_library(ingot_headless_vulkan STATIC examples/engine/headless_vulkan.cpp)
    ingot_configure(ingot_headless_vulkan)
    target_include_directories(ingot_headless_vulkan PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(ingot_headless_vulkan PUBLIC ingot::ingot ingot_volk ${CMAKE_DL_LIBS})
endif()
if(INGOT_BUILD_PROGRAMS)
    foreach(folder cli examples bench)
        if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
            add_subdirectory(${folder})
        endif()
    endforeach()
endif()
if(INGOT_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
