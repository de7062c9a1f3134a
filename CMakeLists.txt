cmake_minimum_required(VERSION 3.20)
project(profattach VERSION 1.0.0 LANGUAGES C ASM
	DESCRIPTION "Attach a profiler to a running Linux process")

option(PROFATTACH_TESTS "Build the tests, benchmarks and examples" OFF)
option(PROFATTACH_WERROR "Treat compiler warnings as errors" OFF)
set(PROFATTACH_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
if(top_level)
	set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
	if(NOT CMAKE_BUILD_TYPE)
		set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
	endif()
else()
	include(scripts/packaging/subproject.cmake)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree has the shape of the install tree, so the trigger finds the agent the same way.
# The empty expression keeps a multi-configuration generator from adding a folder.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin$<0:>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib$<0:>)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-missing-field-initializers
	$<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
	$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes> $<$<BOOL:${PROFATTACH_WERROR}>:-Werror>)
if(PROFATTACH_SANITIZE)
	add_compile_options(-fsanitize=${PROFATTACH_SANITIZE} -fno-sanitize-recover=all)
	add_link_options(-fsanitize=${PROFATTACH_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)

add_subdirectory(common)
add_subdirectory(agent)
add_subdirectory(trigger)
add_subdirectory(scripts)
add_subdirectory(scripts/packaging)
if(PROFATTACH_TESTS)
	enable_language(CXX)
	enable_testing()
	add_subdirectory(tests)
endif()
