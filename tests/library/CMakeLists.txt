# The library's own sources, so that a sanitizer sees all of it.
file(GLOB library_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/trigger/library/*.c)
unit_test(library_test ${library_sources} THREADED LIBS profattach-trigger-deps)

set(tree ${PROJECT_BINARY_DIR})
set(in_target attach_busy probe_a profattach-agent profattach-cpu)
if(PROFATTACH_SANITIZE MATCHES thread)
	# ThreadSanitizer has a thread of its own, on which instrumented code crashes, and a sample can
	# land there. So what runs in the target is built apart, without it.
	include(ExternalProject)
	set(tree ${PROJECT_BINARY_DIR}/plain)
	ExternalProject_Add(plain SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${tree}
		CMAKE_ARGS -DPROFATTACH_TESTS=ON --log-level=WARNING INSTALL_COMMAND "" BUILD_ALWAYS ON
		BUILD_COMMAND ${CMAKE_COMMAND} --build . --target ${in_target})
	set(in_target plain)
endif()
add_dependencies(library_test ${in_target})
# It sits where the command does, in order to find the agent.
set_target_properties(library_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${tree}/bin)
target_compile_definitions(library_test PRIVATE
	BUSY="${tree}/tests/bin/attach_busy" PROBE="${tree}/tests/bin/probe_a.so")

test_program(library_timing timing.c LIBS profattach)
