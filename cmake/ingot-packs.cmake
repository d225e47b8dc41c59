# ingot_add_pack(TARGET OUTPUT file SHADERS file... [ARCHITECTURES sm_NN...] [VARIANTS variant...] [OPTIONS word...])
#
# Adds a target that makes a pack, and makes it again when a shader, a file that one imports, or Ingot changes. VARIANTS
# and OPTIONS are as `ingot pack` takes them.
function(ingot_add_pack target)
    cmake_parse_arguments(PARSE_ARGV 1 pack "" OUTPUT "SHADERS;ARCHITECTURES;VARIANTS;OPTIONS")
    if(pack_UNPARSED_ARGUMENTS OR NOT pack_OUTPUT OR NOT pack_SHADERS)
        message(FATAL_ERROR "ingot_add_pack takes a target's name, OUTPUT and SHADERS, but got: ${ARGV}")
    endif()
    if(NOT TARGET ingot::command)
        message(FATAL_ERROR "ingot_add_pack needs the ingot command; build Ingot with INGOT_BUILD_PROGRAMS on")
    endif()
    cmake_path(ABSOLUTE_PATH pack_OUTPUT BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    cmake_path(GET pack_OUTPUT PARENT_PATH folder)
    list(TRANSFORM pack_ARCHITECTURES PREPEND --arch=)
    list(TRANSFORM pack_VARIANTS PREPEND --variant=)
    set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${target}.d)
    add_custom_command(OUTPUT ${pack_OUTPUT}
        COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
        COMMAND ingot::command pack ${pack_SHADERS} -o ${pack_OUTPUT} --depfile ${depfile}
                ${pack_ARCHITECTURES} ${pack_VARIANTS} ${pack_OPTIONS}
        DEPENDS ${pack_SHADERS} ingot::command $<TARGET_FILE:ingot::ingot>
        DEPFILE ${depfile}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        VERBATIM)
    add_custom_target(${target} ALL DEPENDS ${pack_OUTPUT})
endfunction()
