/* A 32-bit x86 program that needs no C library. */
__attribute__((noipa)) static void spin(void)
{
    for (int i = 0; i < 300000000; i++)
        __asm__ volatile("");
}

void _start(void)
{
    spin();
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
}
