set(INGOT_TEST_FILES "*" CACHE STRING "The suite has the files that match this, and then _test.cpp")
file(GLOB_RECURSE cases CONFIGURE_DEPENDS ${INGOT_TEST_FILES}_test.cpp)
file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
ingot_add_program(ingot-tests ${cases} ${sources} ${PROJECT_SOURCE_DIR}/support/failure.cpp)
target_link_libraries(ingot-tests PRIVATE ingot_command ingot_minizip ingot_passes ingot_png16 ingot_z)
add_dependencies(ingot-tests ingot-cli ingot-pack-tour)

enable_language(C)
add_executable(ingot-pack-tour packs/tour.c)
set_target_properties(ingot-pack-tour PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
target_compile_options(ingot-pack-tour PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
target_link_libraries(ingot-pack-tour PRIVATE ingot::ingot)
install(TARGETS ingot-pack-tour ${INGOT_EXTRAS})

# What ThreadSanitizer runs, with the compiler process of another build. It needs neither the passes nor the command.
file(GLOB_RECURSE load_cases CONFIGURE_DEPENDS load_test.cpp)
add_executable(ingot-load-tests EXCLUDE_FROM_ALL ${load_cases} ${sources})
ingot_configure(ingot-load-tests)
target_link_libraries(ingot-load-tests PRIVATE ingot_objects)

foreach(suite ingot-load-tests ingot-tests)
    target_link_libraries(${suite} PRIVATE ingot_cuda_headers ingot_dlpack ingot_doctest ingot_headless_vulkan
        ingot_json ingot_stb ingot_xxhash ${CMAKE_DL_LIBS})
    target_compile_definitions(${suite} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_VOID_CAST_EXPRESSIONS)
    # Tests wait for GPUs and compilers, not for their own code, and optimizing it triples their build time.
    target_compile_options(${suite} PRIVATE -O0)
    ingot_share_compilation(${suite})
    add_dependencies(${suite} ingot-cuda-double)
endforeach()
# It has the implementation of doctest, whose header must not have been included before.
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The tests find their files from their own place, in the build tree as in an install tree.
set(data share/ingot/tests)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data})
foreach(folder shaders host packs ../examples ../include)
    cmake_path(GET folder FILENAME name)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${data}/${name} SYMBOLIC)
    install(DIRECTORY ${folder} DESTINATION ${data} ${INGOT_EXTRAS})
endforeach()

# The disassembler shows where the loads of a cubin stand.
find_program(INGOT_NVDISASM nvdisasm HINTS ${CUDAToolkit_BIN_DIR})
set(nvdisasm ${INGOT_NVDISASM})
if(NOT nvdisasm)
    ingot_fetch_wheel(nvidia-cuda-nvdisasm 13.2.86 INTO ${INGOT_DOWNLOAD_DIR}/nvdisasm GLIBC 2_17
        HASHES 53606e719ecae07a2335f95902d5a1393a0cc1c317499ee7ffcf628a44385f2c
               d02c627f7aecfcac4dd5e923e94adeaa6607c5fdae8df750b01ad948d38941d3
        FILES nvidia/cu13/bin/nvdisasm)
    set(nvdisasm ${INGOT_DOWNLOAD_DIR}/nvdisasm/nvidia/cu13/bin/nvdisasm)
    file(CHMOD ${nvdisasm} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE WORLD_READ WORLD_EXECUTE)
endif()
file(CREATE_LINK ${nvdisasm} ${PROJECT_BINARY_DIR}/${data}/nvdisasm SYMBOLIC)
install(PROGRAMS ${nvdisasm} DESTINATION ${data} ${INGOT_EXTRAS})

add_library(ingot-cuda-double MODULE doubles/cuda_driver.cpp)
ingot_configure(ingot-cuda-double)
target_include_directories(ingot-cuda-double PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ingot-cuda-double PRIVATE ingot_cuda_headers)
set_target_properties(ingot-cuda-double PROPERTIES
    OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${data}/doubles)
install(TARGETS ingot-cuda-double DESTINATION ${data}/doubles ${INGOT_EXTRAS})

# A locale that writes decimal commas.
set(locales ${PROJECT_BINARY_DIR}/${data}/locales)
if(NOT EXISTS ${locales}/de_DE.UTF-8/LC_NUMERIC)
    file(MAKE_DIRECTORY ${locales})
    execute_process(COMMAND localedef -i de_DE -f UTF-8 ${locales}/de_DE.UTF-8 COMMAND_ERROR_IS_FATAL ANY)
endif()
install(DIRECTORY ${locales} DESTINATION ${data} ${INGOT_EXTRAS})

add_test(NAME suite COMMAND ingot-tests)

# What each rank of a job runs.
if(TARGET ingot::cluster)
    ingot_add_program(ingot-cluster-tests cluster/ranks.cpp support/harness.cpp ${PROJECT_SOURCE_DIR}/support/failure.cpp)
    target_compile_options(ingot-cluster-tests PRIVATE -O0)
    target_link_libraries(ingot-cluster-tests PRIVATE ingot::cluster ingot_doctest MPI::MPI_CXX)
endif()

# The tests of single parts of the library, which it does not export.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_unit.cpp)
add_executable(ingot-unit-tests ${sources})
ingot_configure(ingot-unit-tests)
ingot_share_compilation(ingot-unit-tests)
target_sources(ingot-unit-tests PRIVATE backend/unit_main.cpp)
target_compile_options(ingot-unit-tests PRIVATE -O0)
target_link_libraries(ingot-unit-tests PRIVATE ingot_objects ingot_doctest)
add_test(NAME units COMMAND ingot-unit-tests)
