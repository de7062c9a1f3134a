# The tests build this example themselves. Here it gets the project's warnings and linters.
test_program(package_launcher ${PROJECT_SOURCE_DIR}/examples/launcher/launcher.c FLAGS -pedantic
	LIBS profattach::profattach)
test_program(package_quiet consumer/quiet.c)
