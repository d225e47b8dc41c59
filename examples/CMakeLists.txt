enable_testing()

# The examples find their shaders from their own place, in the build tree as in an install tree.
set(data share/ingot/examples)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${data})

foreach(name nbody culling fluid binning transformer)
    ingot_add_program(ingot-${name} ${name}.cpp)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name}.slang ${PROJECT_BINARY_DIR}/${data}/${name}.slang SYMBOLIC)
    install(FILES ${name}.slang DESTINATION ${data})
    add_test(NAME example.${name} COMMAND ingot-${name})
endforeach()
target_link_libraries(ingot-nbody PRIVATE ingot_stb)
target_link_libraries(ingot-fluid PRIVATE ingot_stb)
