pkg_check_modules(TRIGGER_DEPS REQUIRED libbsd libcap libdw libelf liblzma zlib json-c)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
list(FILTER sources EXCLUDE REGEX "^${CMAKE_CURRENT_SOURCE_DIR}/(cli|library)/")
add_library(profattach-trigger STATIC ${sources})
target_include_directories(profattach-trigger PUBLIC include)
target_link_libraries(profattach-trigger PUBLIC profattach-common)

# What the archive needs, as shared libraries.
add_library(profattach-trigger-deps INTERFACE)
target_link_libraries(profattach-trigger-deps INTERFACE
	profattach-trigger ${TRIGGER_DEPS_LINK_LIBRARIES} ${IBERTY_LIBRARY} ${UNISTRING_LIBRARY} m)

# A stage that needs more than compiling, such as embedded files, says so in its own stage.cmake.
file(GLOB stages CONFIGURE_DEPENDS */stage.cmake)
foreach(stage ${stages})
	include(${stage})
endforeach()
