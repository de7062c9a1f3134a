# A user's project. It takes profattach from GIT_URL if that is given, else from an installation.
cmake_minimum_required(VERSION 3.20)
project(consumer C)

add_executable(launcher ${EXAMPLES}/launcher/launcher.c)
target_link_libraries(launcher PRIVATE profattach::profattach)
add_executable(shop ${EXAMPLES}/events/shop.c)
target_link_libraries(shop PRIVATE profattach::agent)
add_executable(quiet quiet.c)
target_link_options(quiet PRIVATE -Wl,--as-needed)
target_link_libraries(quiet PRIVATE profattach::agent)
add_library(busy_threads MODULE ${EXAMPLES}/profilers/busy_threads.c)
set_target_properties(busy_threads PROPERTIES PREFIX "")
target_link_libraries(busy_threads PRIVATE profattach::headers)
add_custom_target(own VERBATIM
	COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE:profattach::cli> command)
add_dependencies(own launcher shop quiet busy_threads)

if(GIT_URL)
	# Settings that parents often have, and that must not move or rename the agent.
	set(CMAKE_DEBUG_POSTFIX d)
	set(CMAKE_LIBRARY_OUTPUT_DIRECTORY_DEBUG ${PROJECT_BINARY_DIR}/debug)
	include(FetchContent)
	FetchContent_Declare(profattach GIT_REPOSITORY ${GIT_URL} GIT_TAG main SOURCE_DIR ${CLONE})
	FetchContent_MakeAvailable(profattach)
else()
	find_package(profattach 1.0 REQUIRED)
endif()
profattach_generate(shop ../../gen/kinds.man)
