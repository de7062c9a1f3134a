// The addresses that stand in for allocators' functions, and the frame that marks a nested call.
#include "agent/heap/hooks.h"

#include <cet.h>

#define DW_EH_PE_PCREL_SDATA4 0x1b
#define UA_CLEANUP_PHASE 2
#define URC_CONTINUE_UNWIND 8

	.text
	.globl	hook_stubs
	.hidden	hook_stubs
	.type	hook_stubs, @function
	.balign	STUB_SIZE
hook_stubs:
	.cfi_startproc
	.set	.Loffset, 0
	.rept	HOOKS_MAX
	_CET_ENDBR
	lea	hooks + .Loffset(%rip), %r8
	jmp	*HOOK_ENTRY(%r8)
	.balign	STUB_SIZE
	.set	.Loffset, .Loffset + HOOK_SIZE
	.endr
	.cfi_endproc
	.size	hook_stubs, . - hook_stubs

// A cleanup in C would need libgcc. A personality routine hears of an exception without it.
	.globl	hook_forward_nested
	.hidden	hook_forward_nested
	.type	hook_forward_nested, @function
	.p2align 4
hook_forward_nested:
	.cfi_startproc
	.cfi_personality DW_EH_PE_PCREL_SDATA4, hook_personality
	_CET_ENDBR
	mov	heap_thread@gottpoff(%rip), %rax
	incl	%fs:HEAP_THREAD_NESTING(%rax)
	push	%rax
	.cfi_adjust_cfa_offset 8
	call	*HOOK_TARGET(%r8)
	pop	%rcx
	.cfi_adjust_cfa_offset -8
	decl	%fs:HEAP_THREAD_NESTING(%rcx)
	ret
	.cfi_endproc
	.size	hook_forward_nested, . - hook_forward_nested

	.type	hook_personality, @function
hook_personality:
	.cfi_startproc
	_CET_ENDBR
	test	$(UA_CLEANUP_PHASE), %esi
	jz	1f
	mov	heap_thread@gottpoff(%rip), %rax
	decl	%fs:HEAP_THREAD_NESTING(%rax)
1:	mov	$(URC_CONTINUE_UNWIND), %eax
	ret
	.cfi_endproc
	.size	hook_personality, . - hook_personality

	.section .note.GNU-stack, "", @progbits
