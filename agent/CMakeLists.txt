# Everything but the entry points and the profilers, as an archive that unit tests can link.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
list(FILTER sources EXCLUDE REGEX "^${CMAKE_CURRENT_SOURCE_DIR}/(profilers|entry)/")
add_library(profattach-agent-core STATIC ${sources})
target_include_directories(profattach-agent-core PUBLIC include)
target_link_libraries(profattach-agent-core PUBLIC profattach-common)
# Any other TLS model may allocate on first use, which a signal handler must not.
target_compile_options(profattach-agent-core PUBLIC -ftls-model=initial-exec -fno-plt)

file(GLOB entry_sources CONFIGURE_DEPENDS entry/*.c)
add_library(profattach-agent SHARED ${entry_sources})
target_include_directories(profattach-agent INTERFACE
	$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(profattach-agent PRIVATE
	-Wl,--whole-archive profattach-agent-core -Wl,--no-whole-archive)
# nodelete: late signals and saved function pointers must always find it mapped.
# now: a lazy binding takes the loader's lock, which a signal handler must not.
target_link_options(profattach-agent PRIVATE -Wl,-z,nodelete,-z,now,-z,noseparate-code
	-Wl,-Bsymbolic-functions,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map)
set_target_properties(profattach-agent PROPERTIES
	LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map)
# A program may link the agent only to be attachable, and a linker drops what is never called.
target_link_options(profattach-agent INTERFACE
	"SHELL:-Wl,--push-state,--no-as-needed \"$<TARGET_FILE:profattach::agent>\" -Wl,--pop-state")

# All that a profiler needs.
add_library(profattach-headers INTERFACE)
target_include_directories(profattach-headers INTERFACE
	$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
install(DIRECTORY include/ DESTINATION include)

# A built-in profiler is profilers/NAME.c or the folder profilers/NAME.
file(GLOB profilers CONFIGURE_DEPENDS profilers/*)
list(FILTER profilers EXCLUDE REGEX "\\.h$")
foreach(profiler ${profilers})
	get_filename_component(name ${profiler} NAME_WE)
	file(GLOB profiler_sources CONFIGURE_DEPENDS profilers/${name}.c profilers/${name}/*.c)
	add_library(profattach-${name} MODULE ${profiler_sources})
	target_include_directories(profattach-${name} PRIVATE include ${PROJECT_SOURCE_DIR})
	target_link_options(profattach-${name} PRIVATE -Wl,-z,now)
	set_target_properties(profattach-${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
		LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/profattach)
	set_property(TARGET profattach-agent APPEND PROPERTY BUILT_IN_PROFILERS ${name})
	install(TARGETS profattach-${name} LIBRARY DESTINATION lib/profattach)
endforeach()
