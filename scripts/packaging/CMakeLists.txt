# The public targets, and the files through which other builds find them once installed.
include(CMakePackageConfigHelpers)

set(public_targets profattach profattach-agent profattach-headers profattach-cli)
foreach(target ${public_targets})
	string(REGEX REPLACE "^profattach-" "" name ${target})
	set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
	if(target STREQUAL "profattach-cli")
		add_executable(profattach::${name} ALIAS ${target})
	else()
		add_library(profattach::${name} ALIAS ${target})
	endif()
endforeach()

install(TARGETS ${public_targets} EXPORT profattach RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(EXPORT profattach NAMESPACE profattach:: FILE profattach-targets.cmake
	DESTINATION lib/cmake/profattach)
write_basic_package_version_file(profattach-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES profattach-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/profattach-config-version.cmake
	DESTINATION lib/cmake/profattach)
foreach(name profattach profattach-agent)
	configure_file(${name}.pc.in ${name}.pc @ONLY)
	install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endforeach()

get_target_property(profilers profattach-agent BUILT_IN_PROFILERS)
if(top_level)
	include(documents.cmake)
	include(packages.cmake)
else()
	# A parent that builds only its own targets still gets what they load at run time.
	list(TRANSFORM profilers PREPEND profattach-)
	add_dependencies(profattach-agent ${profilers})
	add_dependencies(profattach profattach-agent)
	add_dependencies(profattach-cli profattach-agent)
endif()
