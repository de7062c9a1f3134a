test_program(page_from_json page_from_json.c LIBS profattach-trigger-deps)
test_program(page_phases page_phases.c FLAGS -O1)
unit_test(page_top_window_test ${PROJECT_SOURCE_DIR}/trigger/cli/top_window.c
	LIBS profattach-trigger-deps)
