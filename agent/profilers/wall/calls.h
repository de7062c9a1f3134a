// Names of system calls.
#pragma once

// NULL for a call that threads do not usually wait in.
const char *call_name(int number);
