# Installs the documentation, with manual pages and completion scripts that the programs generate.
set(share ${PROJECT_BINARY_DIR}/share)
set(manual ${share}/man/man1)
set(bash_script ${share}/bash-completion/completions/profattach)
set(zsh_script ${share}/zsh/site-functions/_profattach)
list(JOIN profilers " " profiler_names)

add_custom_command(OUTPUT ${manual}/profattach.1 DEPENDS profattach-cli VERBATIM
	COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
	COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}
	COMMAND profattach-cli --write-manual ${manual})
foreach(shell bash zsh)
	add_custom_command(OUTPUT ${${shell}_script} VERBATIM
		DEPENDS profattach-cli completion.${shell} completion.cmake
		WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
		COMMAND ${CMAKE_COMMAND} -DCLI=$<TARGET_FILE:profattach-cli> -DPROFILERS=${profiler_names}
			-DTEMPLATE=completion.${shell} -DOUT=${${shell}_script} -P completion.cmake)
endforeach()

find_package(Python3 3.10 REQUIRED)
set(gen_page ${CMAKE_CURRENT_BINARY_DIR}/profattach-gen.1)
add_custom_command(OUTPUT ${gen_page} VERBATIM
	DEPENDS gen_manual.py ../profattach_gen/command.py
	COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts ${Python3_EXECUTABLE}
		-B ${CMAKE_CURRENT_SOURCE_DIR}/gen_manual.py ${PROJECT_VERSION} ${gen_page})
add_custom_target(profattach-documents ALL
	DEPENDS ${manual}/profattach.1 ${gen_page} ${bash_script} ${zsh_script})

install(DIRECTORY ${share}/man ${share}/bash-completion ${share}/zsh DESTINATION share)
install(FILES ${gen_page} DESTINATION share/man/man1)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
	DESTINATION share/doc/profattach PATTERN __pycache__ EXCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/profattach OPTIONAL)
