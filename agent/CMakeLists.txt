# Everything but the entry points and the profilers, as an archive that unit tests can link.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
list(FILTER sources EXCLUDE REGEX "^${CMAKE_CURRENT_SOURCE_DIR}/(profilers|entry)/")
add_library(profattach-agent-core STATIC ${sources})
target_include_directories(profattach-agent-core PUBLIC include)
target_link_libraries(profattach-agent-core PUBLIC profattach-common)
# Any other TLS model may allocate on first use, which a signal handler must not.
target_compile_options(profattach-agent-core PUBLIC -ftls-model=initial-exec -fno-plt)
