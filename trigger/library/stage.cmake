file(GLOB library_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(profattach SHARED ${library_sources})
target_link_libraries(profattach PRIVATE profattach-trigger-deps)
target_include_directories(profattach INTERFACE
	$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_options(profattach PRIVATE -Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(profattach PROPERTIES SOVERSION 1
	LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
install(DIRECTORY include/ DESTINATION include)
