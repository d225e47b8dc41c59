# The Python package. In a build tree it is build/python/ingot, with links to its sources.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
ingot_fetch_wheel(nanobind 2.15.0 INTO ${INGOT_DOWNLOAD_DIR}/nanobind GLIBC 2_17
    HASHES 91dae9305c6242cf63ab11a5c41594e234e7a22fd9fcc2c5c4ba80724abc1787
    FILES nanobind */LICENSE)
find_package(nanobind CONFIG REQUIRED PATHS ${INGOT_DOWNLOAD_DIR}/nanobind/nanobind/cmake NO_DEFAULT_PATH)

set(package ${CMAKE_CURRENT_BINARY_DIR}/ingot)
# A wheel's package is an install tree, with the modules at its top. A packed build has the package among its extras.
if(SKBUILD)
    set(place DESTINATION .)
    set(libraries $ORIGIN/${CMAKE_INSTALL_LIBDIR})
else()
    set(place DESTINATION python/ingot ${INGOT_EXTRAS})
    set(libraries $ORIGIN/../../${CMAKE_INSTALL_LIBDIR})
endif()

# The module _NAME, from the folder NAME. From Python 3.12 on, it uses only the stable ABI.
function(add_extension name)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
    set(target ingot_${name})
    nanobind_add_module(${target} STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN ingot ${sources})
    ingot_configure(${target})
    ingot_share_compilation(${target})
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/support/failure.cpp)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_definitions(${target} PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
    target_link_libraries(${target} PRIVATE ingot_fmt ${ARGN})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME _${name} LIBRARY_OUTPUT_DIRECTORY ${package}$<0:> INSTALL_RPATH ${libraries})
    install(TARGETS ${target} LIBRARY ${place})
endfunction()

add_extension(native ingot::ingot ingot_dlpack)
if(TARGET ingot::cluster)
    add_extension(cluster ingot::cluster)
endif()

nanobind_add_stub(ingot_native_stub MODULE _native OUTPUT ${package}/_native.pyi PYTHON_PATH ${package} INCLUDE_PRIVATE
    DEPENDS ingot_native)

file(GLOB files CONFIGURE_DEPENDS ingot/*.py ingot/*.pyi ingot/py.typed)
file(MAKE_DIRECTORY ${package})
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/interpreter ${Python_EXECUTABLE})
foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

install(FILES ${files} ${package}/_native.pyi ${place})
