test_program(guest_habits habits.c)
test_program(guest_signals signals.c)
test_program(guest_storm storm.cpp)
test_program(guest_storm_plugin MODULE storm_plugin.c)
