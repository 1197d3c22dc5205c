/* generator HOW WHAT [MEMORY]: runs generated code, and prints the files that describe it.
 * Code named X is only ever called by call_X(), so each sample shows whether its name is right.
 *
 * HOW     map, late-map (written at exit), dump, buffered-dump (likewise), or none
 * WHAT    reuse: `first` and `second` take turns at one address
 *         move:  `first` moves, and `second` takes its place
 *         fork:  `old` is made; then parent and child make `first` and `second` at one address
 * MEMORY  anonymous, file (shared and removed), private-file, or data (the program's own) */
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __aarch64__
/* stp x29, x30, [sp, -16]!; mov x29, sp; subs x0, x0, 1; b.ne; ldp x29, x30, [sp], 16; ret */
static const uint32_t loop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
enum { MACHINE = EM_AARCH64, LOOP_START = 8, LOOP_END = 16 };
#else
/* push %rbp; mov %rsp, %rbp; dec %rdi; jnz; pop %rbp; ret */
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
enum { MACHINE = EM_X86_64, LOOP_START = 4, LOOP_END = 9 };
#endif

enum { ARENA = 1 << 16, SLOT = 64, TURN_MS = 60 };

struct log {
    FILE *file;
    bool dump, buffered;
};

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void put(const struct log *log, const void *bytes, size_t size)
{
    if (fwrite(bytes, size, 1, log->file) != 1)
        exit(1);
}

static struct log open_log(const char *how)
{
    struct log log = {.dump = strstr(how, "dump"), .buffered = strchr(how, '-')};
    char path[64];
    snprintf(path, sizeof(path), log.dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    bool none = strcmp(how, "none") == 0;
    if (!(log.file = fopen(none ? "/dev/null" : path, "w+")))
        exit(1);
    if (!none)
        dprintf(STDOUT_FILENO, "%s\n", path);
    if (log.dump) {
        const uint32_t header[10] = {0x4a695444, 1, sizeof(header), MACHINE, 0, (uint32_t)getpid()};
        put(&log, header, sizeof(header));
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(log.file), 0) == MAP_FAILED)
            exit(1);
    }
    return log;
}

static void put_record(const struct log *log, uint32_t kind, const uint64_t *words, size_t size,
                       size_t more)
{
    const uint64_t header[] = {kind | (16 + size + more) << 32, clock_ns(CLOCK_MONOTONIC)};
    put(log, header, sizeof(header));
    put(log, words, size);
}

/* The loop is on line 20 of NAME.src, between lines 10 and 30. */
static void announce(const struct log *log, const char *code, const char *name)
{
    const uint64_t at = (uintptr_t)code, load[] = {0, at, at, sizeof(loop), 0};
    if (log->dump) {
        char file[32];
        size_t file_size = (size_t)snprintf(file, sizeof(file), "%s.src", name) + 1;
        const uint64_t lines[][2] = {{at, 10}, {at + LOOP_START, 20}, {at + LOOP_END, 30}};
        put_record(log, 2, (uint64_t[]){at, 3}, 16, sizeof(lines) + 3 * file_size);
        for (size_t i = 0; i < 3; i++) {
            put(log, lines[i], sizeof(lines[i]));
            put(log, file, file_size);
        }
        put_record(log, 0, load, sizeof(load), strlen(name) + 1 + sizeof(loop));
        put(log, name, strlen(name) + 1);
        put(log, loop, sizeof(loop));
    } else {
        fprintf(log->file, "%lx %zx %s\n", (unsigned long)at, sizeof(loop), name);
    }
    if (!log->buffered)
        fflush(log->file);
}

static void announce_move(const struct log *log, const char *from, const char *to)
{
    const uint64_t move[] = {0, (uintptr_t)to, (uintptr_t)from, (uintptr_t)to, sizeof(loop), 0};
    put_record(log, 1, move, sizeof(move), 0);
    fflush(log->file);
}

#define CALLER(name)                                                                               \
    __attribute__((noipa)) void call_##name(const char *code)                                      \
    {                                                                                              \
        uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + TURN_MS * UINT64_C(1000000);            \
        while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)                                            \
            ((void (*)(long))code)(1000000);                                                       \
    }

CALLER(old)
CALLER(first)
CALLER(second)

/* Each slot holds the loop. */
static char *map_arena(const char *memory)
{
    static _Alignas(ARENA) char data[ARENA] = {1};
    const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    for (size_t at = 0; at < ARENA; at += SLOT)
        memcpy(data + at, loop, sizeof(loop));
    if (strcmp(memory, "data") == 0)
        return mprotect(data, ARENA, all) == 0 ? data : MAP_FAILED;
    if (strcmp(memory, "anonymous") == 0) {
        char *arena = mmap(NULL, ARENA, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return arena == MAP_FAILED ? arena : memcpy(arena, data, ARENA);
    }
    int fd = open("arena", O_RDWR | O_CREAT | O_TRUNC, 0600);
    bool shared = strcmp(memory, "file") == 0;
    if (write(fd, data, ARENA) != ARENA || (shared && unlink("arena") != 0))
        return MAP_FAILED;
    return mmap(NULL, ARENA, PROT_READ | PROT_EXEC, shared ? MAP_SHARED : MAP_PRIVATE, fd, 0);
}

int main(int argc, char **argv)
{
    char *arena = argc < 3 ? MAP_FAILED : map_arena(argc > 3 ? argv[3] : "anonymous");
    if (arena == MAP_FAILED)
        return 1;
    __builtin___clear_cache(arena, arena + ARENA);
    struct log log = open_log(argv[1]);
    if (strcmp(argv[2], "reuse") == 0) {
        for (int turn = 0; turn < 6; turn++) {
            announce(&log, arena, turn % 2 ? "second" : "first");
            (turn % 2 ? call_second : call_first)(arena);
        }
    } else if (strcmp(argv[2], "move") == 0) {
        announce(&log, arena, "first");
        call_first(arena);
        announce_move(&log, arena, arena + SLOT);
        announce(&log, arena, "second");
        call_first(arena + SLOT);
        call_second(arena);
    } else {
        announce(&log, arena + SLOT, "old");
        fflush(log.file);
        bool parent = fork();
        if (!parent)
            log = open_log(argv[1]);
        announce(&log, arena, parent ? "first" : "second");
        (parent ? call_first : call_second)(arena);
        if (!parent)
            call_old(arena + SLOT);
        wait(NULL);
    }
    return fclose(log.file);
}
