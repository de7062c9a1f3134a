test_program(gen_kinds kinds.c kinds_names.cc FLAGS -pedantic)
profattach_generate(gen_kinds kinds.man)
test_program(gen_kinds_lttng kinds.c kinds_names.cc FLAGS -pedantic)
profattach_generate(gen_kinds_lttng kinds.man LTTNG)
