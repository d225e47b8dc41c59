# What Ingot's targets have in common.

function(ingot_configure target)
    target_compile_features(${target} PUBLIC cxx_std_20)
    set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers
        # GCC 12 reports an overlap in std::string's operator+ that cannot happen.
        $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
        # Clang reports what GCC 12's own std::stable_sort calls.
        $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# Compiles the sources that a target has so far in few units, each with files of one folder. A unit parses the standard
# library and instantiates its templates once for all its files. Without INGOT_UNITY_BUILD, it precompiles headers.
function(ingot_share_compilation target)
    if(NOT INGOT_UNITY_BUILD)
        target_precompile_headers(${target} PRIVATE <fmt/format.h> <algorithm> <array> <atomic> <chrono> <deque>
            <filesystem> <functional> <map> <memory> <mutex> <optional> <span> <string> <unordered_map> <variant>
            <vector>)
        return()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    # GCC takes an included source for a header, in which a class should not use an unnamed namespace.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    set(folders "")
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE folder)
        cmake_path(GET folder PARENT_PATH folder)
        if(source MATCHES "_test\\.cpp$")  # Each has a namespace of its own.
            set(folder tests)
        endif()
        string(MAKE_C_IDENTIFIER ${folder} folder)
        get_source_file_property(generated ${source} GENERATED)
        if(NOT generated)
            list(APPEND folders ${folder})
            list(APPEND files_in_${folder} ${source})
        endif()
    endforeach()
    list(REMOVE_DUPLICATES folders)

    # Larger units would save little more, and an edit would cost too long a wait.
    set(most_files 16)
    foreach(folder IN LISTS folders)
        list(LENGTH files_in_${folder} count)
        set(index 0)
        foreach(source IN LISTS files_in_${folder})
            math(EXPR unit "${index} * ((${count} - 1) / ${most_files} + 1) / ${count}")
            math(EXPR index "${index} + 1")
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${unit})
        endforeach()
    endforeach()
endfunction()

# Makes a target a part of the library, with the sources of some folders:
# ingot_library_sources(TARGET FOLDER... [EXCEPT FILE...])
function(ingot_library_sources target)
    ingot_configure(${target})
    cmake_parse_arguments(PARSE_ARGV 1 own "" "" EXCEPT)
    foreach(folder IN LISTS own_UNPARSED_ARGUMENTS)
        file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
        list(REMOVE_ITEM sources ${own_EXCEPT})
        target_sources(${target} PRIVATE ${sources})
    endforeach()
    ingot_share_compilation(${target})
    set_target_properties(${target} PROPERTIES
        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON POSITION_INDEPENDENT_CODE ON)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PRIVATE ingot_fmt)
endfunction()

# Gives a shared library its version, and has it export only the public API.
function(ingot_shared_library target)
    # Releases are compatible in source, so each minor version is another library to the loader. A wheel cannot hold links.
    set(version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    if(SKBUILD)
        set_target_properties(${target} PROPERTIES SUFFIX .so.${version})
    else()
        set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${version})
    endif()
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports})
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions)
    if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)  # Clang leaves its sanitizers to the program.
        target_link_options(${target} PRIVATE LINKER:--no-undefined)
    endif()
endfunction()

# The only part of the library that sees ingot_NAME_headers: ingot_add_backend(NAME FOLDER...)
function(ingot_add_backend name)
    add_library(ingot_${name} OBJECT)
    ingot_library_sources(ingot_${name} ${ARGN})
    target_link_libraries(ingot_${name} PRIVATE ingot_${name}_headers)
    target_sources(ingot_objects INTERFACE $<TARGET_OBJECTS:ingot_${name}>)
endfunction()

# For install(): what only `--component extras` installs.
set(INGOT_EXTRAS COMPONENT extras EXCLUDE_FROM_ALL)

# A program that uses Ingot's public API: ingot_add_program(NAME SOURCE...)
function(ingot_add_program target)
    add_executable(${target} ${ARGN})
    ingot_configure(${target})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PRIVATE ingot::ingot ingot_fmt Threads::Threads)
    install(TARGETS ${target} ${INGOT_EXTRAS})
endfunction()

# Defines what shaders/embedded.hpp declares.
function(ingot_embed_shaders target)
    set(root ${PROJECT_SOURCE_DIR})
    file(GLOB_RECURSE shaders CONFIGURE_DEPENDS ${root}/shaders/*.slang ${root}/shaders/*.cuh)
    file(GLOB_RECURSE compiler CONFIGURE_DEPENDS ${root}/slang/*.?pp)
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
