# The same for gas. `main` has an unwind table, which shows that `again` is no function.
    .text
first:
    mov $100000000, %ecx
1:  dec %ecx
    jnz 1b
    ret
    .globl main
main:
    .cfi_startproc
    push %rbx
    .cfi_adjust_cfa_offset 8
    call first
    mov $100000000, %ecx
again:
    dec %ecx
    jnz again
    pop %rbx
    .cfi_adjust_cfa_offset -8
    xor %eax, %eax
    ret
    .cfi_endproc
    .section .note.GNU-stack, "", @progbits
