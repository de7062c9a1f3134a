test_program(cpu_parts parts.c)
test_program(cpu_threads threads.c)
test_program(cpu_gaps gaps.c)
