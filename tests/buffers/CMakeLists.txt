add_library(buffers-rig STATIC rig.c)
target_link_libraries(buffers-rig PUBLIC profattach-agent-core profattach-trigger-deps PkgConfig::CMOCKA)

unit_test(buffers_test THREADED LIBS buffers-rig)
unit_test(buffers_lifetime_test THREADED LIBS buffers-rig)
fuzzer(fuzz_drain LIBS profattach-agent-core profattach-trigger-deps)
