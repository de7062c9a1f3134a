# profattach_generate(TARGET MANIFEST [LTTNG]): makes the headers of an ETW manifest before TARGET
# is compiled, and gives them and the agent to TARGET and to whatever links it.
include_guard(GLOBAL)
cmake_policy(VERSION 3.20)

function(profattach_generate target manifest)
	cmake_parse_arguments(PARSE_ARGV 2 ARG "LTTNG" "" "")
	if(ARG_UNPARSED_ARGUMENTS OR NOT TARGET "${target}")
		message(FATAL_ERROR
			"usage: profattach_generate(TARGET MANIFEST [LTTNG]), after TARGET is added")
	endif()

	set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
	if(EXISTS "${here}/profattach-gen")
		set(generator "${here}/profattach-gen")
		file(GLOB parts "${here}/profattach_gen/*.*")
		set(libraries profattach-agent)
	else()
		get_filename_component(prefix "${here}/../../.." ABSOLUTE)
		set(generator "${prefix}/bin/profattach-gen")
		file(GLOB parts "${prefix}/share/profattach/profattach_gen/*.*")
		if(TARGET profattach::agent)
			set(libraries profattach::agent)
		else()
			set(libraries "${prefix}/lib/libprofattach-agent.so")
			target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${prefix}/include>")
		endif()
	endif()

	get_filename_component(manifest "${manifest}" ABSOLUTE)
	string(MD5 key "${manifest}")
	string(SUBSTRING ${key} 0 8 key)
	set(name ${target}-events-${key})
	set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}")
	set(command "${generator}" "${manifest}" -o "${folder}")
	if(ARG_LTTNG)
		find_path(PROFATTACH_LTTNG_INCLUDE_DIR lttng/ust-events.h)
		if(NOT PROFATTACH_LTTNG_INCLUDE_DIR)
			message(FATAL_ERROR "LTTNG needs LTTng-UST's headers: install liblttng-ust-dev")
		endif()
		target_include_directories(${target} SYSTEM PUBLIC
			"$<BUILD_INTERFACE:${PROFATTACH_LTTNG_INCLUDE_DIR}>")
		list(APPEND command --lttng)
		list(APPEND libraries ${CMAKE_DL_LIBS})
	endif()

	# The manifest decides what the headers are called, so a change to it configures again.
	set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${manifest}")
	execute_process(COMMAND ${command} --dry-run RESULT_VARIABLE failed
		OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE)
	if(failed)
		message(FATAL_ERROR "profattach-gen failed on ${manifest}: ${failed}")
	endif()
	string(REPLACE "\n" ";" headers "${headers}")
	file(GLOB stale "${folder}/*_events.h")
	list(REMOVE_ITEM stale ${headers})
	if(stale)
		file(REMOVE ${stale})
	endif()

	add_custom_command(OUTPUT ${headers} COMMAND ${command} VERBATIM
		DEPENDS "${manifest}" "${generator}" ${parts} COMMENT "Generating events of ${manifest}")
	add_custom_target(${name} DEPENDS ${headers})
	add_dependencies(${target} ${name})
	target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
	# As properties, since a target cannot mix the two forms of target_link_libraries.
	set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
	set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
endfunction()
