test_program(nettrace_dump nettrace_dump.c LIBS profattach-trigger-deps)
