file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(profattach-common STATIC ${sources})
target_include_directories(profattach-common PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(profattach-common PUBLIC
	VERSION_MAJOR=${PROJECT_VERSION_MAJOR}
	VERSION_MINOR=${PROJECT_VERSION_MINOR}
	VERSION_BUILD=${PROJECT_VERSION_PATCH})
