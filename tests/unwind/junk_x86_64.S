// Functions with no unwind data, or with wrong data. Each is a `caller`, with a third argument
// where it says so. Those between the two labels can be copied, to play generated code.
#define FUNCTION(name) .globl name; .type name, @function; name:
#define CALL_BACK mov %rdi, %rax; mov %rsi, %rdi; call *%rax

	.text
	.globl	bare_code_start, bare_code_end
bare_code_start:
FUNCTION(bare_with_frame)
	push	%rbp
	mov	%rsp, %rbp
	push	$0
	push	$0
	call	1f
	leave
	ret
1:	push	%rbp
	mov	%rsp, %rbp
	call	2f
	CALL_BACK
	pop	%rbp
	ret
2:	nop	// A leaf without a frame.
	nop
	ret
bare_code_end:

// The third argument becomes the frame pointer.
FUNCTION(bare_with_junk_fp)
	push	%rbp
	mov	%rdx, %rbp
	CALL_BACK
	pop	%rbp
	ret

// Leaves the frame pointer to its caller.
FUNCTION(bare_without_frame)
	push	$0
	CALL_BACK
	pop	%rax
	ret

FUNCTION(bare_stub)
	jmp	*1f(%rip)
	.data
1:	.quad	bare_with_frame
	.text

FUNCTION(bare_signal_return)
	mov	$15, %eax
	syscall

// The data does not mention the push, so the third argument passes for the return address.
FUNCTION(wrong_about_push)
	.cfi_startproc
	push	%rdx
	CALL_BACK
	pop	%rax
	ret
	.cfi_endproc

// The data says that the third argument is the frame pointer.
FUNCTION(wrong_about_fp)
	.cfi_startproc
	push	%rbp
	.cfi_def_cfa %rbp, 16
	mov	%rdx, %rbp
	CALL_BACK
	pop	%rbp
	ret
	.cfi_endproc

// Sound: it has a frame pointer and unwind data, and calls the third argument.
FUNCTION(sound_with_frame)
	.cfi_startproc
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	call	*%rdx
	pop	%rbp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
