enable_testing()

# The examples find their shaders from their own place, in the build tree as in an install tree.
set(data share/ingot/examples)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data})

foreach(name nbody culling fluid binning splats solver)
    ingot_add_program(ingot-${name} ${name}.cpp)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name}.slang ${PROJECT_BINARY_DIR}/${data}/${name}.slang SYMBOLIC)
    install(FILES ${name}.slang DESTINATION ${data} ${INGOT_EXTRAS})
    add_test(NAME example.${name} COMMAND ingot-${name})
endforeach()
target_link_libraries(ingot-nbody PRIVATE ingot_stb)
target_link_libraries(ingot-fluid PRIVATE ingot_stb)
target_sources(ingot-splats PRIVATE splats_reference.cpp)

ingot_add_program(ingot-llama llama/main.cpp)
target_link_libraries(ingot-llama PRIVATE ingot_cli11 ingot_json)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/llama/attend.slang ${PROJECT_BINARY_DIR}/${data}/attend.slang SYMBOLIC)
install(FILES llama/attend.slang DESTINATION ${data} ${INGOT_EXTRAS})
# The system's own Python is the one that has its NumPy package.
add_test(NAME example.llama
    COMMAND /usr/bin/python3 ${PROJECT_SOURCE_DIR}/tests/llama/check_llama.py $<TARGET_FILE:ingot-llama>)

ingot_add_program(ingot-engine engine/main.cpp engine/renderer.cpp)
target_link_libraries(ingot-engine PRIVATE ingot_headless_vulkan ingot_stb)
ingot_compile_glsl(ingot-engine engine/particle.vert engine/particle.frag)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/engine/engine.slang ${PROJECT_BINARY_DIR}/${data}/engine.slang SYMBOLIC)
install(FILES engine/engine.slang DESTINATION ${data} ${INGOT_EXTRAS})
add_test(NAME example.engine COMMAND ingot-engine)
set_tests_properties(example.engine PROPERTIES ENVIRONMENT INGOT_VALIDATION=1)
