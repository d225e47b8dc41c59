# A user's project. scripts/test-package puts the README's program beside it, as main.cpp, and its shader.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(INGOT_URL)
    include(FetchContent)
    FetchContent_Declare(ingot GIT_REPOSITORY ${INGOT_URL} GIT_TAG ${INGOT_COMMIT})
    FetchContent_MakeAvailable(ingot)
else()
    find_package(ingot 0.1 REQUIRED)
    ingot_add_pack(shaders OUTPUT scale.ingot SHADERS scale.slang ARCHITECTURES sm_90)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ingot::ingot)
