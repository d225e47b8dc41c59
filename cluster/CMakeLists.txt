# libingot-cluster, which is the only part of Ingot that links to MPI.

add_library(ingot-cluster SHARED)
add_library(ingot::cluster ALIAS ingot-cluster)
ingot_library_sources(ingot-cluster .)
target_sources(ingot-cluster PRIVATE ../support/failure.cpp ../support/os_linux.cpp ../support/pending_file_linux.cpp
    ../operands/operand_memory.cpp)
target_compile_definitions(ingot-cluster PRIVATE INGOT_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
target_link_libraries(ingot-cluster PUBLIC ingot::ingot PRIVATE MPI::MPI_CXX Threads::Threads ${CMAKE_DL_LIBS})
ingot_shared_library(ingot-cluster)
set_target_properties(ingot-cluster PROPERTIES EXPORT_NAME cluster INSTALL_RPATH $ORIGIN)
