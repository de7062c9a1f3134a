// The text of the page on either side of its profile, as C strings. See page/assemble.cmake.
	.macro embed name, path
	.globl \name
	.hidden \name
\name:
	.incbin "\path"
	.byte 0
	.endm

	.section .rodata
	embed html_page_before, page-before.html
	embed html_page_after, page-after.html

	.section .note.GNU-stack, "", %progbits
