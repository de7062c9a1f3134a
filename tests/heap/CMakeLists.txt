unit_test(heap_sampling_test THREADED LIBS profattach-agent-core m)

# The compiler must not fold away the calls that these programs count.
add_compile_options(-fno-builtin)

test_program(heap_known known.c LIBS -Wl,-z,lazy)
test_program(heap_known_relro known.c FLAGS -fno-plt LIBS -Wl,-z,now,-z,relro)
test_program(heap_known_fixed known.c FLAGS -fno-pic LIBS -no-pie -Wl,--hash-style=sysv)
test_program(heap_known_provider known.c FLAGS -DPROVIDER LIBS profattach-agent)
test_program(heap_known_inside known.c tagged.c)
test_program(heap_known_wrapped known.c wrapper.c)
test_program(heap_wrapper wrapper.c MODULE)
test_program(heap_operators operators.cpp FLAGS -std=c++17 -fsized-deallocation)
test_program(heap_hidden hidden.c)
test_program(heap_hidden_partly hidden.c FLAGS -DPARTLY LIBS -rdynamic)
test_program(heap_bench bench.c)
test_program(heap_watcher watcher.c MODULE)

add_library(heap_tagged SHARED tagged.c)
test_program(heap_plugin plugin.c MODULE)
test_program(heap_plugin_tagged plugin.c MODULE FLAGS -DTAGGED LIBS heap_tagged)

# They find the plug-ins only if dlopen still knows who called it.
test_program(heap_habits habits.c FLAGS -fno-plt LIBS -Wl,-z,now)
test_program(heap_storm storm.cpp)
set_target_properties(heap_habits heap_storm PROPERTIES BUILD_RPATH $ORIGIN)
