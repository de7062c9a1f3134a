# The manifest generator and its CMake helper, in the same places in the build and install trees.
set(GEN_PACKAGE share/profattach/profattach_gen)
file(GLOB gen_files CONFIGURE_DEPENDS profattach_gen/*.py profattach_gen/*.h)
foreach(path ${gen_files})
	get_filename_component(name ${path} NAME)
	configure_file(${path} ${PROJECT_BINARY_DIR}/${GEN_PACKAGE}/${name} COPYONLY)
endforeach()
configure_file(profattach-gen ${PROJECT_BINARY_DIR}/bin/profattach-gen COPYONLY)

install(FILES ${gen_files} DESTINATION ${GEN_PACKAGE})
install(PROGRAMS profattach-gen DESTINATION bin)
install(FILES ProfattachGen.cmake DESTINATION lib/cmake/profattach)
include(${CMAKE_CURRENT_SOURCE_DIR}/ProfattachGen.cmake)
