# Builds the flame graph page's files into the program.
set(page_halves ${CMAKE_CURRENT_BINARY_DIR}/page-before.html
	${CMAKE_CURRENT_BINARY_DIR}/page-after.html)
file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page/*)
add_custom_command(OUTPUT ${page_halves} DEPENDS ${page_files} VERBATIM
	COMMAND ${CMAKE_COMMAND} -DOUT=${CMAKE_CURRENT_BINARY_DIR}
		-P ${CMAKE_CURRENT_LIST_DIR}/page/assemble.cmake)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/html_page.S PROPERTIES
	OBJECT_DEPENDS "${page_halves}" INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
