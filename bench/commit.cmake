# Writes the commit of ROOT to the source file OUTPUT, which keeps its time stamp while the commit stays the same.

set(commit "")
if(EXISTS ${ROOT}/.git)
    execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${ROOT}
        OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit MATCHES "^[0-9a-f]+$")
    set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
namespace ingot::bench {
extern const char* const commit;
const char* const commit = "@commit@";
}  // namespace ingot::bench
]])
