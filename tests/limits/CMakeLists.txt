test_program(limits_crowd crowd.c)
test_program(limits_crowd_library MODULE crowd_library.c)
target_link_options(limits_crowd_library PRIVATE -Wl,--build-id=0xb1d0b1d0b1d0b1d0)
test_program(limits_greedy MODULE greedy.c)
