# Writes OUTPUT, a C++ file with the text of SHADERS and a hash of those and of COMPILER's files.

set(cases "")
foreach(path IN LISTS SHADERS)
    file(RELATIVE_PATH name ${ROOT} ${path})
    file(READ ${path} text)
    string(APPEND cases "    if (name == \"${name}\") {\n        return R\"ingot(${text})ingot\";\n    }\n")
endforeach()

set(hashes "")
foreach(path IN LISTS SHADERS COMPILER)
    file(SHA256 ${path} hash)
    string(APPEND hashes ${hash})
endforeach()
string(SHA256 revision "${hashes}")

file(WRITE ${OUTPUT} "#include \"shaders/embedded.hpp\"

std::optional<std::string_view> ingot::embedded_shader(std::string_view name) {
${cases}    return std::nullopt;
}

std::string_view ingot::compiler_revision() { return \"${revision}\"; }
")
