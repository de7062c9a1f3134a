// int registers_hold(volatile int *stop): spins with a pattern in the vector and general
// registers, the x87 stack, the direction flag and the red zone. Returns 0 if it survived.
	.text
	.globl registers_hold
registers_hold:
	.cfi_startproc
	movabs $0x1122334455667788, %rax
	.irp register, rcx, rdx, rsi, r8, r9, r10, r11
	mov %rax, %\register
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	mov %rax, -8 - 8 * \n(%rsp)
	vbroadcastsd -8(%rsp), %ymm\n
	.endr
	fildq -8(%rsp)
	std
1:	cmpl $0, (%rdi)
	je 1b
	.irp register, rcx, rdx, rsi, r8, r9, r10, r11
	cmp %rax, %\register
	jne 2f
	.endr
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	cmp %rax, -8 - 8 * \n(%rsp)
	jne 2f
	vextractf128 $1, %ymm\n, %xmm\n
	vmovq %xmm\n, %rcx
	cmp %rax, %rcx
	jne 2f
	.endr
	fistpq -8(%rsp)
	cmp %rax, -8(%rsp)
	jne 2f
	pushfq
	pop %rax
	not %eax
	and $1 << 10, %eax
2:	cld
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
