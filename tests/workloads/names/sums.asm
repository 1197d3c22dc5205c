; Two functions without sizes or unwind tables. The first has a local label.
global first, main
section .text
first:
    mov ecx, 100000000
.again:
    dec ecx
    jnz .again
    ret
main:
    push rbx
    call first
    mov ecx, 100000000
.again:
    dec ecx
    jnz .again
    pop rbx
    xor eax, eax
    ret
section .note.GNU-stack noalloc noexec nowrite progbits
