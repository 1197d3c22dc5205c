/* A library whose inner function is called NAME and has a frame of ROOM bytes. */
#ifndef ROOM
#define ROOM 8
#endif

__attribute__((noipa)) static void NAME(void (*work)(void))
{
    char room[ROOM];
    work();
    __asm__ volatile("" : : "r"(room) : "memory");
}

void enter(void (*work)(void))
{
    NAME(work);
    __asm__ volatile("");
}

void empty(void)
{
}
