test_program(wall_waiters waiters.c FLAGS -fomit-frame-pointer)
test_program(wall_waiters_framed waiters.c FLAGS -fno-omit-frame-pointer)
test_program(wall_sleepers sleepers.c)
