// The C++ half of the program that fires the events of kinds.man.
#ifndef TESTS_GEN_KINDS_H
#define TESTS_GEN_KINDS_H

#ifdef __cplusplus
extern "C" {
#endif

void fire_from_cxx(void);

#ifdef __cplusplus
}
#endif

#endif
