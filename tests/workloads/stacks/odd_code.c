/* odd_code MODE: runs code that is not what its mapping or its unwind table says, for 0.3 s. If
 * there is a second argument, it first prints a line, and runs until it is killed. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum { PAGE = 4096 };

static int endless;

static int goes_on(void)
{
    return endless || clock() < CLOCKS_PER_SEC * 3 / 10;
}

/* These pages hold nothing else, so they can be replaced while the rest runs. */
__asm__(".pushsection movable, \"ax\", @progbits\n.balign 4096\n.popsection");
extern char __start_movable[];

__attribute__((noinline, section("movable"))) static void spin(void)
{
    for (long turns = 0; turns < 1000000; turns++)
        __asm__ volatile("");
}

__asm__(".pushsection movable, \"ax\", @progbits\n.subsection 1\n.balign 4096, 0xcc\n.popsection");

static void *generate(void *at, const void *code, size_t size)
{
    void *page = mmap(at, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
    return page == MAP_FAILED ? NULL : memcpy(page, code, size);
}

static void announce(void)
{
    if (endless && write(STDOUT_FILENO, "\n", 1) != 1)
        exit(1);
}

APART static void moved(void)
{
    static char copy[PAGE];
    generate(__start_movable, memcpy(copy, __start_movable, PAGE), PAGE);
    announce();
    while (goes_on())
        spin();
}

/* Other code takes the place of the text: mov $1000000, %ecx; dec %ecx; jnz; ret */
APART static void replaced(void)
{
    static const char loop[] = "\xb9\x40\x42\x0f\x00\xff\xc9\x75\xfc\xc3";
    void (*other)(void) = generate(__start_movable, loop, sizeof(loop));
    announce();
    while (goes_on())
        other();
}

/* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
APART static void through_stub(void)
{
    static const char code[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
    void (*stub)(void (*)(void)) = generate(NULL, code, sizeof(code));
    while (goes_on())
        stub(spin);
}

/* Its table leaves out the push, whose word is its argument. */
void untold_push(uintptr_t pushed);
__asm__(".text\n.type untold_push, @function\nuntold_push:\n.cfi_startproc\npush %rdi\n"
        "mov $1000000, %ecx\n1: dec %ecx\njnz 1b\npop %rdi\nret\n.cfi_endproc\n"
        ".size untold_push, . - untold_push");

APART static void wrong_table(void)
{
    while (goes_on()) {
        untold_push(12345);
        untold_push(0);
        untold_push((uintptr_t)moved);
    }
}

/* A leaf with a frame and no frame pointer, whose return is far from its loop. It starts with
 * sub $24, %rsp; mov $1000000, %ecx; dec %ecx; jnz; and pads with lea 0(%rbp), %rbp. */
APART static void through_long_leaf(void)
{
    static const char start[] =
        "\x48\x83\xec\x18\xb9\x40\x42\x0f\x00\xff\xc9\x75\xfc\x48\x8d\x6d\x00",
                      end[] = "\x48\x83\xc4\x18\xc3";
    char code[300];
    memset(code, 0x90, sizeof(code));
    memcpy(code, start, sizeof(start) - 1);
    memcpy(code + sizeof(code) - sizeof(end), end, sizeof(end));
    void (*leaf)(void) = generate(NULL, code, sizeof(code));
    while (goes_on())
        leaf();
}

/* As OpenBLAS's kernels: no table, the old sp in rbx, and thousands of instructions. */
void aligns_stack(void);
__asm__(
    ".text\n.type aligns_stack, @function\naligns_stack:\npush %rbx\nmov %rsp, %rbx\n"
    "sub $512, %rsp\nand $-256, %rsp\nmovq $0, (%rsp)\nmov $1000000, %ecx\n1: dec %ecx\njnz 1b\n"
    ".rept 30\ntest %ecx, %ecx\njz 2f\n.fill 100, 1, 0x90\n2:\n.endr\n"
    "mov %rbx, %rsp\npop %rbx\nret\n.size aligns_stack, . - aligns_stack");

APART static void aligned(void)
{
    while (goes_on())
        aligns_stack();
}

/* Likewise, but the hot code is straight, and for its first quarter the old sp is in another
 * register. */
void moves_old_sp(void);
__asm__(".text\n.type moves_old_sp, @function\nmoves_old_sp:\npush %rbx\nmov %rsp, %r8\n"
        "sub $512, %rsp\nxor %ebx, %ebx\n.rept 300\nimul %eax, %eax\n.endr\nmov %r8, %rbx\n"
        "xor %r8d, %r8d\n.rept 900\nimul %eax, %eax\n.endr\n"
        "mov %rbx, %rsp\npop %rbx\nret\n.size moves_old_sp, . - moves_old_sp");

APART static void unrolled(void)
{
    while (goes_on()) {
        for (int i = 0; i < 100; i++)
            moves_old_sp();
    }
}

/* Its first store is to a page that the stack has never had. */
void touches_new_page(void);
__asm__(".text\n.type touches_new_page, @function\ntouches_new_page:\n.cfi_startproc\n"
        "sub $100000, %rsp\n.cfi_adjust_cfa_offset 100000\nmovq $0, (%rsp)\n"
        "add $100000, %rsp\n.cfi_adjust_cfa_offset -100000\nret\n.cfi_endproc\n"
        ".size touches_new_page, . - touches_new_page");

APART static void long_doubles(void)
{
    static char text[8192];
    while (goes_on())
        snprintf(text, sizeof(text), "%Lf", 1e4000L / 3);
}

int main(int argc, char **argv)
{
    endless = argc > 2;
    if (strcmp(argv[1], "moved") == 0)
        moved();
    else if (strcmp(argv[1], "replaced") == 0)
        replaced();
    else if (strcmp(argv[1], "stub") == 0)
        through_stub();
    else if (strcmp(argv[1], "wrong_table") == 0)
        wrong_table();
    else if (strcmp(argv[1], "long_leaf") == 0)
        through_long_leaf();
    else if (strcmp(argv[1], "aligned") == 0)
        aligned();
    else if (strcmp(argv[1], "unrolled") == 0)
        unrolled();
    else if (strcmp(argv[1], "new_page") == 0)
        touches_new_page();
    else
        long_doubles();
    return 0;
}
