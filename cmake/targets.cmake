# What Ingot's targets have in common.

function(ingot_configure target)
    target_compile_features(${target} PUBLIC cxx_std_20)
    set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers
        # GCC 12 reports an overlap in std::string's operator+ that cannot happen.
        $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
endfunction()

# An installed program that uses Ingot's public API: ingot_add_program(NAME SOURCE...)
function(ingot_add_program target)
    add_executable(${target} ${ARGN})
    ingot_configure(${target})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PRIVATE ingot::ingot fmt::fmt-header-only Threads::Threads)
    install(TARGETS ${target})
endfunction()

# Defines what shaders/embedded.hpp declares.
function(ingot_embed_shaders target)
    set(root ${PROJECT_SOURCE_DIR})
    file(GLOB_RECURSE shaders CONFIGURE_DEPENDS ${root}/shaders/*.slang ${root}/shaders/*.cuh)
    file(GLOB compiler CONFIGURE_DEPENDS ${root}/slang/*)
    list(APPEND compiler ${root}/include/ingot/compiler.hpp ${root}/include/ingot/reflection.hpp)
    set(output ${PROJECT_BINARY_DIR}/generated/embedded_shaders.cpp)
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DROOT=${root}/shaders "-DSHADERS=${shaders}" "-DCOMPILER=${compiler}"
                -DOUTPUT=${output} -P ${root}/cmake/embed_shaders.cmake
        DEPENDS ${shaders} ${compiler} ${root}/cmake/embed_shaders.cmake
        VERBATIM)
    target_sources(${target} PRIVATE ${output})
endfunction()
