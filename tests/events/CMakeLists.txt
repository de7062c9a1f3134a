unit_test(events_providers_test LIBS buffers-rig)
unit_test(events_registry_test THREADED LIBS buffers-rig)
fuzzer(fuzz_providers LIBS profattach-agent-core profattach-trigger-deps)

test_program(events_every_type every_type.c every_type_compound.cc FLAGS -pedantic LIBS profattach-agent)

test_program(events_bench bench.c FLAGS -O2 LIBS profattach-agent)
pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust)
test_program(events_bench_lttng bench.c FLAGS -O2 -DBENCH_LTTNG LIBS PkgConfig::LTTNG_UST)
test_program(events_app app.c LIBS profattach-agent)
test_program(events_plugin MODULE plugin.c LIBS profattach-agent)
test_program(events_shop ${PROJECT_SOURCE_DIR}/examples/events/shop.c FLAGS -pedantic LIBS profattach-agent)
