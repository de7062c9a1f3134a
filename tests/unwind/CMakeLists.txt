add_library(unwind_support STATIC support.c step_x86_64.c)
target_link_libraries(unwind_support PUBLIC profattach-agent-core PkgConfig::CMOCKA)
target_compile_definitions(unwind_support PUBLIC MODULES="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/")

# The tests' own libraries are built as users' are: sanitizers would reshape their frames.
function(unwind_library name source)
	test_program(unwind_${name} ${source} MODULE FLAGS -fno-sanitize=all ${ARGN})
	add_dependencies(unwind_support unwind_${name})
endfunction()
unwind_library(small plugin.c -O2 -DFRAME_SIZE=200)
unwind_library(large plugin.c -O2 -DFRAME_SIZE=1000)
unwind_library(small_no_id plugin.c -O2 -DFRAME_SIZE=200)
unwind_library(large_no_id plugin.c -O2 -DFRAME_SIZE=1000)
target_link_options(unwind_small_no_id PRIVATE -Wl,--build-id=none)
target_link_options(unwind_large_no_id PRIVATE -Wl,--build-id=none)
unwind_library(shapes shapes.c -O2 -fomit-frame-pointer)
unwind_library(shapes_fp shapes.c -O2 -fno-omit-frame-pointer)
unwind_library(shapes_debug shapes.c -O0)
unwind_library(shapes_hardened shapes.c -O2 -fno-omit-frame-pointer -fstack-clash-protection
	-fstack-protector-strong -fcf-protection)

unit_test(unwind_walk_test LIBS unwind_support)
unit_test(unwind_step_test LIBS unwind_support)
unit_test(unwind_junk_test junk_x86_64.S LIBS unwind_support)
unit_test(unwind_blocked_test LIBS unwind_support)
unit_test(unwind_modules_test throw.cc LIBS unwind_support)
unit_test(unwind_race_test THREADED LIBS unwind_support)
fuzzer(fuzz_unwind_cfi LIBS profattach-agent-core)
fuzzer(fuzz_unwind_image LIBS profattach-agent-core)

test_program(unwind_probe probe.c MODULE LIBS profattach-agent-core)
pkg_check_modules(LIBUNWIND REQUIRED IMPORTED_TARGET libunwind)
test_program(unwind_bench bench.c FLAGS -O2 -fomit-frame-pointer
	LIBS profattach-agent-core PkgConfig::LIBUNWIND)
