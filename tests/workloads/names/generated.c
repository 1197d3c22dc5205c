/* Runs a loop from an anonymous page, describes it in its perf-PID.map, and prints that path.
 * One argument is a command to run before it ends. A second one runs once the map is written,
 * before the page becomes code, with the path in $map. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
static const unsigned loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0}; /* subs; b.ne; ret */
#else
static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3}; /* dec; jnz; ret */
#endif

int main(int argc, char **argv)
{
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (page == MAP_FAILED || !map)
        return 1;
    char *code = memcpy(page + 64, loop, sizeof(loop));
    __builtin___clear_cache(page, page + 4096);
    fprintf(map, "%lx %zx stale_entry\n", (long)code, sizeof(loop));
    fprintf(map, "%p 100 JS:*true_entry @scope/a.part.1\n", (void *)page);
    fprintf(map, "%lx 10 elsewhere\n%lx 100 cut_off", (long)page + 256, (long)page);
    fclose(map);
    if (argc > 2 && (setenv("map", path, 1) != 0 || system(argv[2]) != 0))
        return 1;
    if (mprotect(page, 4096, PROT_READ | PROT_EXEC) != 0)
        return 1;
    void (*run)(long) = (void (*)(long))code;
    while (keep_spinning())
        run(1000000);
    puts(path);
    return argc > 1 && system(argv[1]) != 0;
}
