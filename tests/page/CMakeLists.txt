test_program(page_from_json page_from_json.c LIBS profattach-trigger-deps)
test_program(page_phases page_phases.c FLAGS -O1)
