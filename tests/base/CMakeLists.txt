unit_test(base_test LIBS profattach-trigger-deps)
fuzzer(fuzz_options LIBS profattach-trigger-deps)
