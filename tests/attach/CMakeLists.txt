test_program(attach_busy busy.c)
test_program(attach_churn churn.c)
test_program(busy_threads MODULE ${PROJECT_SOURCE_DIR}/examples/profilers/busy_threads.c)

test_program(probe_a MODULE probe.c FLAGS -DPROBE=a -DBUILD=1)
test_program(probe_a_rebuilt MODULE probe.c FLAGS -DPROBE=a -DBUILD=2)
test_program(probe_b MODULE probe.c FLAGS -DPROBE=b -DBUILD=1)
test_program(probe_cxx MODULE probe_cxx.cpp)

add_library(probe_dependency SHARED dependency.c)
test_program(probe_dependent MODULE probe.c FLAGS -DPROBE=c -DBUILD=1
	LIBS -Wl,--no-as-needed probe_dependency)
set_target_properties(probe_dependent PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

unit_test(detach_test THREADED LIBS profattach-agent-core)
target_compile_definitions(detach_test PRIVATE PROBE_PATH="$<TARGET_FILE:probe_a>")
add_dependencies(detach_test probe_a)
unit_test(requests_test LIBS profattach-agent-core)
fuzzer(fuzz_requests LIBS profattach-agent-core)
fuzzer(fuzz_replies LIBS profattach-trigger-deps)
