# The install tree, and CPack's archive of it.

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ingot)
install(TARGETS ingot EXPORT ingot)
install(EXPORT ingot NAMESPACE ingot:: FILE ingot-config.cmake DESTINATION ${config_folder})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/ingot-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ingot-config-version.cmake DESTINATION ${config_folder})
install(DIRECTORY include/ingot TYPE INCLUDE)
if(TARGET ingot-cli)
    install(TARGETS ingot-cli)
endif()

# The compiler process, Slang, and NVRTC if it was downloaded, go where the library looks first.
install(TARGETS ingot-compiler DESTINATION ${CMAKE_INSTALL_LIBDIR}/ingot)
install(FILES ${INGOT_SLANG_FILES} ${INGOT_NVRTC_FILES} DESTINATION ${CMAKE_INSTALL_LIBDIR}/ingot)

set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/ingot)
install(FILES LICENSE third_party/NOTICES.md DESTINATION ${doc_folder})
function(install_licence name file)
    if(EXISTS "${file}")
        install(FILES ${file} DESTINATION ${doc_folder}/licences RENAME ${name})
    elseif(PROJECT_IS_TOP_LEVEL)
        message(WARNING "The licence of ${name} was not found; add it to an install tree that you pass on")
    endif()
endfunction()
install_licence(spirv-headers ${INGOT_SPIRV_GRAMMARS}/GLSL.std.450.h)  # The licence is its first comment.
install_licence(slang "${INGOT_SLANG_LICENSE}")
if(INGOT_NVRTC_FILES)
    install_licence(nvrtc "${INGOT_NVRTC_LICENSE}")
endif()
foreach(package libfmt-dev libxxhash-dev nlohmann-json3-dev libcli11-dev libstb-dev glslang-tools rapidjson-dev
                libpng-dev libturbojpeg0-dev libminizip-dev zlib1g-dev)
    string(REGEX REPLACE "^lib|3?-dev$|-tools$" "" name ${package})
    install_licence(${name} /usr/share/doc/${package}/copyright)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME ingot-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_STRIP_FILES ON)
    include(CPack)
endif()
