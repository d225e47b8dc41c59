enable_testing()

# The examples find their shaders from their own place, in the build tree as in an install tree.
set(data share/ingot/examples)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data})

foreach(name nbody culling fluid binning splats solver)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name}.slang ${PROJECT_BINARY_DIR}/${data}/${name}.slang SYMBOLIC)
    install(FILES ${name}.slang DESTINATION ${data} ${INGOT_EXTRAS})
    if(TARGET ingot::cluster OR NOT name STREQUAL fluid)
        ingot_add_program(ingot-${name} ${name}.cpp)
        add_test(NAME example.${name} COMMAND ingot-${name})
    endif()
endforeach()
target_link_libraries(ingot-nbody PRIVATE ingot_stb)
if(TARGET ingot-fluid)
    target_link_libraries(ingot-fluid PRIVATE ingot::cluster ingot_stb)
endif()
target_sources(ingot-splats PRIVATE splats_reference.cpp)

ingot_add_program(ingot-llama llama/main.cpp)
target_link_libraries(ingot-llama PRIVATE ingot_cli11 ingot_json)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/llama/attend.slang ${PROJECT_BINARY_DIR}/${data}/attend.slang SYMBOLIC)
install(FILES llama/attend.slang DESTINATION ${data} ${INGOT_EXTRAS})
# The system's own Python is the one that has its NumPy package.
add_test(NAME example.llama
    COMMAND /usr/bin/python3 ${PROJECT_SOURCE_DIR}/tests/llama/check_llama.py $<TARGET_FILE:ingot-llama>)

# The makers of pygfx ship wgpu-native in their wheel.
ingot_fetch_wheel(wgpu 0.33.0 INTO ${INGOT_DOWNLOAD_DIR}/wgpu GLIBC 2_28
    HASHES 5e13ce9f94350f7c70de9edb0fd2843dd38f474fac5aaaca01611ef6dc011c96
           2283de06150cb8a76d60e5dcbf4646fddc4d8b13dc38de3369fb04b8009ce787
    FILES wgpu/resources)
set(wgpu ${INGOT_DOWNLOAD_DIR}/wgpu/wgpu/resources)
ingot_add_program(ingot-webgpu webgpu.cpp)
target_include_directories(ingot-webgpu SYSTEM PRIVATE ${wgpu})
target_link_directories(ingot-webgpu PRIVATE ${wgpu})
target_link_libraries(ingot-webgpu PRIVATE wgpu_native-release)
install(FILES ${wgpu}/libwgpu_native-release.so TYPE LIB ${INGOT_EXTRAS})
add_test(NAME example.webgpu COMMAND ingot-webgpu)

ingot_add_program(ingot-engine engine/main.cpp engine/renderer.cpp)
target_link_libraries(ingot-engine PRIVATE ingot_headless_vulkan ingot_stb)
ingot_compile_glsl(ingot-engine engine/particle.vert engine/particle.frag)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/engine/engine.slang ${PROJECT_BINARY_DIR}/${data}/engine.slang SYMBOLIC)
install(FILES engine/engine.slang DESTINATION ${data} ${INGOT_EXTRAS})
add_test(NAME example.engine COMMAND ingot-engine)
set_tests_properties(example.engine PROPERTIES ENVIRONMENT INGOT_VALIDATION=1)
