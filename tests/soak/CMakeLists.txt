test_program(soak_target target.c)
test_program(soak_target_linked target.c FLAGS -DWITH_EVENTS LIBS profattach-agent)
test_program(soak_plugin MODULE plugin.c)
test_program(soak_shortage MODULE shortage.c)
test_program(soak_profiler MODULE profiler.c)
test_program(soak_ignoring ignoring.c)
test_program(soak_parent parent.c)

# The loader puts a library's own dependencies after libc.
add_library(soak_middle SHARED plugin.c)
target_link_libraries(soak_middle PRIVATE profattach-agent)
test_program(soak_indirect ${PROJECT_SOURCE_DIR}/tests/attach/busy.c LIBS -Wl,--no-as-needed soak_middle)
