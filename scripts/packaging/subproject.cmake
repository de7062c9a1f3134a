# Sets aside, for this project alone, those settings of a parent project that would break it.

# The trigger finds the agent and the profilers by their names and their place beside it.
foreach(config ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
	string(TOUPPER ${config} config)
	set(CMAKE_${config}_POSTFIX "")
	unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY_${config})
	unset(CMAKE_LIBRARY_OUTPUT_DIRECTORY_${config})
endforeach()

set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

# With no build type nothing is optimised, and the agent's cost would distort the profile.
add_compile_options($<$<CONFIG:>:-O2>)
