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

# Gives a target NAME.inc for each GLSL file: its SPIR-V, as a list of numbers. That happens at configuration, so that
# linters find the files.
function(ingot_compile_glsl target)
    find_program(INGOT_GLSLANG glslangValidator REQUIRED)
    foreach(source IN LISTS ARGN)
        get_filename_component(name ${source} NAME)
        file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/glsl)
        set(output ${CMAKE_CURRENT_BINARY_DIR}/glsl/${name}.inc)
        execute_process(COMMAND ${INGOT_GLSLANG} --quiet --target-env vulkan1.2 -x -o ${output}.new ${source}
            WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
        file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    endforeach()
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/glsl)
endfunction()
