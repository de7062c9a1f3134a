# Describes the tarball and the .deb to CPack.
set(CPACK_PACKAGE_CONTACT "profattach maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION
"Records CPU, wall-clock and heap profiles and typed events from a native
or .NET process without restarting it, and turns them into tables and flame
graphs. The package has the command, the agent, a library for launchers, and
the headers for writing profilers.")
set(CPACK_PACKAGE_FILE_NAME profattach-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version)
	list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
set(shlibs ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
file(WRITE ${shlibs}
	"libprofattach ${PROJECT_VERSION_MAJOR} profattach (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${shlibs})
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# The files whose code ends up inside ours: static archives, and xxHash, which is all in its header.
get_target_property(linked_in profattach-cli LINKED_IN)
if(NOT linked_in)
	set(linked_in iberty)
endif()
find_file(PROFATTACH_XXHASH_HEADER xxhash.h REQUIRED)
set(CPACK_PROFATTACH_BUILT_USING ${PROFATTACH_XXHASH_HEADER})
foreach(name ${linked_in})
	find_library(PROFATTACH_ARCHIVE_${name} lib${name}.a REQUIRED)
	list(APPEND CPACK_PROFATTACH_BUILT_USING ${PROFATTACH_ARCHIVE_${name}})
endforeach()

set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/built_using.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/staging.cmake)
include(CPack)
