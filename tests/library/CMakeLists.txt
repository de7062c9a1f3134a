# The library's own sources, so that a sanitizer sees all of it. It sits where the command does, in
# order to find the agent.
file(GLOB library_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/trigger/library/*.c)
unit_test(library_test ${library_sources} THREADED LIBS profattach-trigger-deps)
set_target_properties(library_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(library_test PRIVATE
	BUSY="$<TARGET_FILE:attach_busy>" PROBE="$<TARGET_FILE:probe_a>")
add_dependencies(library_test attach_busy probe_a profattach-agent profattach-cpu)

test_program(library_timing timing.c LIBS profattach)
