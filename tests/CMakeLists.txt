file(GLOB sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
ingot_add_program(ingot-tests ${sources})
target_link_libraries(ingot-tests PRIVATE
    ingot_cuda_headers ingot_dlpack ingot_doctest ingot_headless_vulkan ingot_json ingot_spirv_headers ${CMAKE_DL_LIBS})
target_compile_definitions(ingot-tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_VOID_CAST_EXPRESSIONS)
# Tests wait for GPUs and compilers, not for their own code, and optimizing it triples their build time.
target_compile_options(ingot-tests PRIVATE -O0)

# The tests find their files from their own place, in the build tree as in an install tree.
set(data share/ingot/tests)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shaders ${PROJECT_BINARY_DIR}/${data}/shaders SYMBOLIC)
install(DIRECTORY shaders DESTINATION ${data})

add_test(NAME suite COMMAND ingot-tests)

# What torch/check_dlpack.py loads. That check needs PyTorch, so it is run by hand.
add_library(ingot-dlpack-bridge MODULE torch/bridge.cpp)
ingot_configure(ingot-dlpack-bridge)
target_link_libraries(ingot-dlpack-bridge PRIVATE ingot::ingot)
install(TARGETS ingot-dlpack-bridge LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
