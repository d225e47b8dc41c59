# The Python package. In a build tree it is build/python/ingot, with links to its sources.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
ingot_fetch_wheel(nanobind 2.15.0 INTO ${INGOT_DOWNLOAD_DIR}/nanobind GLIBC 2_17
    HASHES 91dae9305c6242cf63ab11a5c41594e234e7a22fd9fcc2c5c4ba80724abc1787
    FILES nanobind */LICENSE)
find_package(nanobind CONFIG REQUIRED PATHS ${INGOT_DOWNLOAD_DIR}/nanobind/nanobind/cmake NO_DEFAULT_PATH)

set(package ${CMAKE_CURRENT_BINARY_DIR}/ingot)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# From Python 3.12 on, the module uses only the stable ABI.
nanobind_add_module(ingot_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ingot ${sources})
ingot_configure(ingot_native)
ingot_share_compilation(ingot_native)
target_sources(ingot_native PRIVATE ${PROJECT_SOURCE_DIR}/support/failure.cpp)
target_include_directories(ingot_native PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(ingot_native PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(ingot_native PRIVATE ingot::ingot ingot_dlpack ingot_fmt)
set_target_properties(ingot_native PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}$<0:>)

nanobind_add_stub(ingot_native_stub MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package} INCLUDE_PRIVATE
    DEPENDS ingot_native)

file(GLOB files CONFIGURE_DEPENDS ingot/*.py ingot/py.typed)
file(MAKE_DIRECTORY ${package})
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/interpreter ${Python_EXECUTABLE})
foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

# A wheel's package is an install tree, with the module at its top. A packed build has the package among its extras.
if(SKBUILD)
    set(place DESTINATION .)
    set_target_properties(ingot_native PROPERTIES INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
else()
    set(place DESTINATION python/ingot ${INGOT_EXTRAS})
    set_target_properties(ingot_native PROPERTIES INSTALL_RPATH $ORIGIN/../../${CMAKE_INSTALL_LIBDIR})
endif()
install(TARGETS ingot_native LIBRARY ${place})
install(FILES ${files} ${package}/_native.pyi ${place})
