# Run by CPack on the installed files: adds the licences of linked-in code, and follows Debian's
# layout in the .deb.
cmake_policy(VERSION 3.20)
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
set(doc ${share}/doc/profattach)

set(copyright "profattach states no licence for its own code.

Its programs contain code from the source packages below. The notices and terms
of each are in the folder third-party, beside this file.

")
foreach(source notice IN ZIP_LISTS CPACK_PROFATTACH_SOURCES CPACK_PROFATTACH_NOTICES)
	string(APPEND copyright "  ${source}\n")
	string(REGEX MATCH "^[^ ]+" name "${source}")
	file(READ ${notice} text)
	file(WRITE ${doc}/third-party/${name}.copyright "${text}")
	# The notices point to Debian's copies of the long licences, which other systems lack.
	if(NOT CPACK_GENERATOR STREQUAL "DEB")
		string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" paths "${text}")
		foreach(path ${paths})
			file(COPY ${path} DESTINATION ${doc}/third-party FOLLOW_SYMLINK_CHAIN)
		endforeach()
	endif()
endforeach()
file(WRITE ${doc}/copyright "${copyright}")

if(CPACK_GENERATOR STREQUAL "DEB")
	file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
	file(GLOB pages ${share}/man/man1/*)
	execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
endif()
