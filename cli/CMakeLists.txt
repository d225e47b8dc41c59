file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)

# All but `main` is a library, so that tests can run a command on a device of their own.
add_library(ingot_command STATIC ${sources} ${PROJECT_SOURCE_DIR}/support/pending_file_linux.cpp)
ingot_configure(ingot_command)
ingot_share_compilation(ingot_command)
target_include_directories(ingot_command PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ingot_command PUBLIC ingot::ingot ingot_fmt PRIVATE ingot_cli11 ingot_json ingot_minizip)
set_source_files_properties(arguments.cpp PROPERTIES
    COMPILE_DEFINITIONS INGOT_VERSION="${PROJECT_VERSION}"
    # CLI11 runs once over a few words, and optimizing it more than doubles its build time.
    COMPILE_OPTIONS -O0)

ingot_add_program(ingot-cli main.cpp)
set_target_properties(ingot-cli PROPERTIES OUTPUT_NAME ingot EXPORT_NAME command)
add_executable(ingot::command ALIAS ingot-cli)
target_link_libraries(ingot-cli PRIVATE ingot_command)
