/* The library that a command preloads, so that it waits before any of its code has run (see
 * load_pause.h). It is linked with -z initfirst, and so runs even before the C library's own
 * initialiser: it can call nothing. It then takes back every trace of itself but its mapping. */
#include "record/target/pause/protocol.h"

#include <link.h>
#include <stddef.h>
#include <sys/syscall.h>

/* musl passes no arguments to an initialiser, and glibc has not yet set `environ`. */
extern char **environ __attribute__((weak));
#pragma weak _r_debug

static long system_call(long number, long first, const void *second, long third)
{
#ifdef __x86_64__
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x2 __asm__("x2") = third;
    register const void *x1 __asm__("x1") = second;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
#endif
}

static long next_number(const char **text)
{
    long number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (**text - '0');
    ++*text;
    return number;
}

/* /proc/PID/environ shows these bytes. */
static void wipe(volatile char *text)
{
    while (*text)
        *text++ = '\0';
}

/* Its name is that of a descriptor, which a debugger would take for one of its own. Debuggers skip
 * a library without a name, and so does AddressSanitizer, which insists on being the first. */
static void drop_name(void)
{
    for (struct link_map *map = &_r_debug ? _r_debug.r_map : NULL; map; map = map->l_next) {
        if (map->l_ld == _DYNAMIC)
            map->l_name[0] = '\0';
    }
}

__attribute__((constructor)) static void await_prof(int argc, char **argv, char **envp)
{
    char **end = &environ && environ ? environ : envp;
    while (*end)
        end++;
    const char *text = end[-1] + sizeof(PAUSE_VARIABLE);
    long line = next_number(&text), image = next_number(&text);
    wipe(end[-1]);
    wipe(end[-2]);
    /* Some runtimes look for the auxiliary vector after the environment's NULL. */
    end[-2] = NULL;
    end[-1] = (char *)AT_IGNORE;
    drop_name();
    system_call(SYS_close, image, NULL, 0);

    int word = PAUSE_REACHED;
    system_call(SYS_write, line, &word, sizeof(word));
    if (system_call(SYS_read, line, &word, 1) != 1) /* prof has gone */
        system_call(SYS_exit_group, 125, NULL, 0);
    system_call(SYS_close, line, NULL, 0);
}
