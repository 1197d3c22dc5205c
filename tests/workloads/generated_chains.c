/* Generates 200,000 x86-64 functions of 16 bytes, names them in its perf map, and calls them in
 * chains of 2,000 that end in spin(). Prints the map's path. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { FUNCTIONS = 200000, SIZE = 16, CHAIN = 2000 };

__attribute__((noipa)) static void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 200; clock() < end;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
    }
}

int main(void)
{
    /* push %rbp; mov %rsp, %rbp; a call of the next function, or of %rdi; pop %rbp; ret */
    static const uint8_t link[] = {0x55, 0x48, 0x89, 0xe5, 0xe8, 7, 0, 0, 0, 0x5d, 0xc3};
    static const uint8_t last[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    uint8_t *code = mmap(NULL, (size_t)FUNCTIONS * SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (code == MAP_FAILED || !map)
        return 1;
    for (size_t i = 0; i < FUNCTIONS; i++) {
        int ends = i % CHAIN == CHAIN - 1;
        memcpy(code + i * SIZE, ends ? last : link, ends ? sizeof(last) : sizeof(link));
        fprintf(map, "%lx %x generated_%zu\n", (unsigned long)(code + i * SIZE), SIZE, i);
    }
    fclose(map);
    puts(path);
    for (size_t i = 0; i < FUNCTIONS; i += CHAIN)
        ((void (*)(void (*)(void)))(code + i * SIZE))(spin);
    return 0;
}
