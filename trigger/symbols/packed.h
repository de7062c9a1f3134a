// Measures a file's compressed sections, which elfutils unpacks whole whatever their size.
#pragma once

#include "trigger/symbols/elf_file.h"

// False when they would unpack to more than 64 MiB and 100 times the size of the file.
bool packed_size_is_fair(const struct elf_file *file);
