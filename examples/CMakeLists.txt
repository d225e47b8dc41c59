enable_testing()

# The examples find their shaders from their own place, in the build tree as in an install tree.
set(data share/ingot/examples)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data})

foreach(name nbody culling fluid binning transformer splats solver)
    ingot_add_program(ingot-${name} ${name}.cpp)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name}.slang ${PROJECT_BINARY_DIR}/${data}/${name}.slang SYMBOLIC)
    install(FILES ${name}.slang DESTINATION ${data} ${INGOT_EXTRAS})
    add_test(NAME example.${name} COMMAND ingot-${name})
endforeach()
target_link_libraries(ingot-nbody PRIVATE ingot_stb)
target_link_libraries(ingot-fluid PRIVATE ingot_stb)
target_sources(ingot-splats PRIVATE splats_reference.cpp)

ingot_add_program(ingot-engine engine/main.cpp engine/renderer.cpp)
target_link_libraries(ingot-engine PRIVATE ingot_headless_vulkan ingot_stb)
ingot_compile_glsl(ingot-engine engine/particle.vert engine/particle.frag)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/engine/engine.slang ${PROJECT_BINARY_DIR}/${data}/engine.slang SYMBOLIC)
install(FILES engine/engine.slang DESTINATION ${data} ${INGOT_EXTRAS})
add_test(NAME example.engine COMMAND ingot-engine)
set_tests_properties(example.engine PROPERTIES ENVIRONMENT INGOT_VALIDATION=1)
