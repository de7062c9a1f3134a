# Run by CPack: asks dpkg which packages the linked-in code came from.
cmake_policy(VERSION 3.20)
find_program(dpkg_query dpkg-query)
if(NOT dpkg_query)
	message(WARNING "Without dpkg, add the licences of these to the package yourself: "
		"${CPACK_PROFATTACH_BUILT_USING}")
	return()
endif()

set(sources "")
foreach(file ${CPACK_PROFATTACH_BUILT_USING})
	execute_process(COMMAND ${dpkg_query} --search ${file} OUTPUT_VARIABLE owner)
	if(NOT owner MATCHES "^(([^: ]+)[^ ]*): ")
		message(WARNING "No package owns ${file}: add its licence to the package yourself")
		continue()
	endif()
	set(notice /usr/share/doc/${CMAKE_MATCH_2}/copyright)
	execute_process(COMMAND ${dpkg_query} --show
		"--showformat=\${source:Package} (= \${source:Version})" ${CMAKE_MATCH_1}
		OUTPUT_VARIABLE source COMMAND_ERROR_IS_FATAL ANY)
	if(NOT source IN_LIST sources)
		list(APPEND sources "${source}")
		list(APPEND CPACK_PROFATTACH_NOTICES ${notice})
	endif()
endforeach()
set(CPACK_PROFATTACH_SOURCES "${sources}")

# CPack has no variable for this field, and writes the priority as it is given.
list(JOIN sources ", " sources)
set(CPACK_DEBIAN_PACKAGE_PRIORITY "optional\nBuilt-Using: ${sources}")
