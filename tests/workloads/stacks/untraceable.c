/* untraceable WAY: spins in assembly that has no table, no frame and no way out that can be traced.
 * `middle` is called directly or, with an argument, through a pointer; then nothing is pushed. */
__asm__(".text\n"
        ".type pushing, @function\n"
        "pushing: push %rbx\n"
        "    lea 3f(%rip), %rdx\n"
        "    jmp 1f\n"
        "3:  pop %rbx\n"
        "    ret\n"
        "bare: lea 2f(%rip), %rdx\n"
        "1:  lea 1b(%rip), %rcx\n"
        "    dec %rdi\n"
        "    cmovz %rdx, %rcx\n"
        "    jmp *%rcx\n"
        "2:  ret\n"
        ".size pushing, . - pushing\n");

void pushing(long turns);
void bare(long turns);

static void middle(void (*spin)(long))
{
    spin(100000000);
}

int main(int argc, char **argv)
{
    void (*volatile pointer)(void (*)(long)) = middle;
    if (argc > 1)
        pointer(bare);
    else
        middle(pushing);
    return 0;
}
