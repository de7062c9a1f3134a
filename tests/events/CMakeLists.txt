unit_test(events_providers_test LIBS buffers-rig)
unit_test(events_registry_test THREADED LIBS buffers-rig)
fuzzer(fuzz_providers LIBS profattach-agent-core profattach-trigger-deps)
