// The relocations of x86-64 that store a symbol's address.
#pragma once

#include <elf.h>
#include <stdbool.h>

static inline bool relocation_binds_address(const Elf64_Rela *relocation)
{
	Elf64_Xword type = ELF64_R_TYPE(relocation->r_info);
	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
	       (type == R_X86_64_64 && !relocation->r_addend);
}
