// unwind_here: lays out its caller's registers in the order of kept_register, and walks from them.
#include <cet.h>

	.text
	.globl	unwind_here
	.hidden	unwind_here
	.type	unwind_here, @function
	.p2align 4
unwind_here:
	.cfi_startproc
	_CET_ENDBR
	mov	(%rsp), %rax
	lea	8(%rsp), %rcx
	sub	$72, %rsp
	.cfi_adjust_cfa_offset 72
	mov	%rax, 0(%rsp)
	mov	%rcx, 8(%rsp)
	mov	%rbp, 16(%rsp)
	mov	%rbx, 24(%rsp)
	mov	%r12, 32(%rsp)
	mov	%r13, 40(%rsp)
	mov	%r14, 48(%rsp)
	mov	%r15, 56(%rsp)
	mov	%rsp, %rcx
	call	unwind_from_kept
	add	$72, %rsp
	.cfi_adjust_cfa_offset -72
	ret
	.cfi_endproc
	.size	unwind_here, . - unwind_here

	.section .note.GNU-stack, "", @progbits
