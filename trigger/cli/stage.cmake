file(GLOB cli_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(profattach-cli ${cli_sources})
set_target_properties(profattach-cli PROPERTIES OUTPUT_NAME profattach)

# Loading ten shared libraries takes longer than a whole version query. Linked in, they also let the
# command be copied to a machine that has nothing but glibc.
option(PROFATTACH_STATIC_DEPS "Link the command's libraries statically, apart from glibc" ON)
if(PROFATTACH_STATIC_DEPS)
	set(linked_in dw elf z lzma bz2 json-c bsd md cap iberty unistring)
	target_link_libraries(profattach-cli PRIVATE profattach-trigger
		-Wl,-Bstatic ${linked_in} -Wl,-Bdynamic -Wl,--as-needed m)
	set_target_properties(profattach-cli PROPERTIES LINKED_IN "${linked_in}")
	target_link_options(profattach-cli PRIVATE -Wl,--gc-sections,-z,now)
else()
	target_link_libraries(profattach-cli PRIVATE profattach-trigger-deps)
endif()
