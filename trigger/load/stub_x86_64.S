// The stub's code. It is copied as data, refers to nothing outside itself, and never needs a
// tracer to finish.
#include "trigger/load/stub.h"

#include <sys/syscall.h>

#define EINTR 4
#define FUTEX_WAIT_PRIVATE 128

.macro label name
	.globl stub_\name
	.hidden stub_\name
stub_\name:
.endm

	.section .rodata
	.balign 16
label start

// rbx: the script; rbp: a zeroed xsave area; r12: the registers to restore, in the order of
// struct saved_registers. It does not return through rt_sigreturn, because that would make
// the kernel forget how long an interrupted sleep has left.
label enter
	or $-1, %eax
	mov %eax, %edx
	xsave64 (%rbp)
	fninit
	ldmxcsr default_mxcsr(%rip)
	mov %rbx, %rdi
	call run
	or $-1, %eax
	mov %eax, %edx
	xrstor64 (%rbp)
	mov %r12, %rsp
	.irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
	pop %\register
	.endr
	iretq

// The mailbox starts with its size and the address of its script.
label thread
	push %rdi
	mov 8(%rdi), %rdi
	call run
	pop %rdi
	mov (%rdi), %rsi
	mov $SYS_munmap, %eax
	syscall
	ret

run:
	push %rbx
	mov %rdi, %rbx
.Lstep:
	cmpq $-1, STEP_WORDS(%rbx)
	je .Ldone
	mov $STEP_WORD_COUNT - 1, %ecx
1:	mov STEP_WORDS(%rbx, %rcx, 8), %rax
	bt %ecx, STEP_INDIRECT(%rbx)
	jnc 2f
	mov (%rax), %rax
2:	push %rax
	dec %ecx
	jns 1b
	.irp register, rax, rdi, rsi, rdx, rcx, r8, r9
	pop %\register
	.endr
	cmp $STEP_SYSCALLS_END, %rax
	jae 3f
	mov %rcx, %r10
	syscall
	jmp 4f
3:	mov %rax, %r11
	xor %eax, %eax // No vector arguments.
	call *%r11
4:	and STEP_MASK(%rbx), %rax
	mov STEP_STORE(%rbx), %rcx
	jrcxz 5f
	mov %rax, (%rcx)
5:	sub STEP_LOW(%rbx), %rax
	cmp STEP_SPAN(%rbx), %rax
	mov $STEP_SIZE, %eax
	jae 6f
	decl STEP_BUDGET(%rbx)
	js 6f
	movslq STEP_JUMP(%rbx), %rax
6:	add %rax, %rbx
	jmp .Lstep
.Ldone:
	pop %rbx
	ret

label value
	lea (%rdi, %rsi), %rax
	ret

label copy
	mov %rdx, %rcx
	rep movsb
	ret

#define ACTION_HANDLER -32
#define ACTION_FLAGS -24
label interrupts
	and %rsi, %rdi
	mov %rdi, %r8
	mov %rdx, %r9
1:	xor %eax, %eax
	bsf %r8, %rdi
	jz 2f
	btr %rdi, %r8
	inc %edi
	mov %rax, ACTION_HANDLER(%rsp)
	xor %esi, %esi
	lea ACTION_HANDLER(%rsp), %rdx
	mov $8, %r10d
	mov $SYS_rt_sigaction, %al
	syscall
	cmpq $1, ACTION_HANDLER(%rsp) // SIG_DFL or SIG_IGN.
	jbe 1b
	test %r9, ACTION_FLAGS(%rsp)
	jnz 1b
	mov $1, %eax
2:	ret

// Once the word is unmapped, the call fails and the fork goes ahead.
label gate
.Lgate:
	mov .Lgate_pointer(%rip), %rdi
	test %rdi, %rdi
	jz 1f
	mov $FUTEX_WAIT_PRIVATE, %esi
	mov $GATE_CLOSED, %edx
	lea gate_patience(%rip), %r10
	mov $SYS_futex, %eax
	syscall
	cmp $-EINTR, %eax
	je .Lgate
1:	ret

// Called by a detour, after whose call instruction the real return address is kept. The
// registers that are changed here hold nothing once a library function has returned.
label rest
	pop %rcx
	push (%rcx)
	push %rax
	lea rest_time(%rip), %rdi
	xor %esi, %esi
	mov $SYS_nanosleep, %eax
	syscall
label resting
	pop %rax
	ret

	.balign 8
gate_patience:
	.quad 1, 0
rest_time:
	.quad 0, 2000000
default_mxcsr:
	.quad 0x1f80

// What follows differs from process to process, and starts as zeros.
label gate_pointer
.Lgate_pointer:
	.quad 0
label detours
	.skip DETOUR_COUNT * DETOUR_SIZE
label end

	.section .note.GNU-stack, "", @progbits
