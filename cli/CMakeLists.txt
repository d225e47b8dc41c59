file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ingot_add_program(ingot-cli ${sources})
set_target_properties(ingot-cli PROPERTIES OUTPUT_NAME ingot)
target_link_libraries(ingot-cli PRIVATE ingot_cli11 ingot_json ingot_stb)
set_source_files_properties(arguments.cpp PROPERTIES
    COMPILE_DEFINITIONS INGOT_VERSION="${PROJECT_VERSION}"
    # CLI11 runs once over a few words, and optimizing it more than doubles its build time.
    COMPILE_OPTIONS -O0)
