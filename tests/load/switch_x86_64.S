// Calls a function on another stack and, like many coroutine libraries, has no unwind data.
	.text
	.globl load_call_on_stack
load_call_on_stack:
	push %rbx
	mov %rsp, %rbx
	mov %rdi, %rsp
	call *%rsi
	mov %rbx, %rsp
	pop %rbx
	ret

	.section .note.GNU-stack, "", @progbits
