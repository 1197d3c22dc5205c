#include "symbols/jit/perf_map.h"

enum { WINDOW = 1 << 20 }; /* a longer line is skipped */

static struct error *add_line(struct perf_map *map, char *line, struct jit_code code)
{
    char *size_at, *name;
    line += starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
    code.start = strtoull(line, &size_at, 16);
    code.size = strtoull(size_at, &name, 16);
    if (size_at == line || name == size_at || (*name != ' ' && *name != '\t'))
        return NULL;
    name += strspn(name, " \t");
    return code_table_add(&map->table, code, name, strcspn(name, "\r"));
}

static bool has_only_grown(const struct perf_map *map, int fd, const struct stat *status)
{
    char tail[sizeof(map->tail)];
    return status->st_ino == map->inode &&
           pread(fd, tail, map->tail_size, (off_t)(map->offset - map->tail_size)) ==
               (ssize_t)map->tail_size &&
           memcmp(tail, map->tail, map->tail_size) == 0;
}

/* The kernel stamps a file by a clock that it moves on at each tick, by whole ticks. */
static uint64_t stamp_lag(void)
{
    struct timespec tick;
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return 2 * timespec_ns(tick);
}

struct error *perf_map_read(struct perf_map *map, int fd, const struct stat *status,
                            uint64_t last_look, uint64_t now)
{
    if (!has_only_grown(map, fd, status))
        map->offset = map->tail_size = 0;
    map->inode = status->st_ino;
    const uint64_t end = (uint64_t)status->st_size, modified = timespec_ns(status->st_mtim);
    if (map->offset >= end)
        return NULL;
    bool plausible = modified + stamp_lag() > last_look && modified <= now;
    const struct jit_code any = {.earliest = last_look,
                                 .latest = plausible ? MIN(modified + stamp_lag(), now) : now};
    const struct jit_code last = {.earliest = plausible ? MAX(modified, last_look) : last_look,
                                  .latest = any.latest};

    AUTO_FREE char *window = malloc(MIN(WINDOW, end - map->offset));
    TRY_ALLOC(window);
    for (bool skipping = false; map->offset < end;) {
        ssize_t got = pread(fd, window, MIN(WINDOW, end - map->offset), (off_t)map->offset);
        const char *last_end = got > 0 ? memrchr(window, '\n', (size_t)got) : NULL;
        if (!last_end && got < WINDOW)
            break; /* the last line may still be being written */
        size_t size = last_end ? (size_t)(last_end + 1 - window) : WINDOW;
        map->offset += size;
        map->tail_size = MIN(size, sizeof(map->tail));
        memcpy(map->tail, window + size - map->tail_size, map->tail_size);
        for (char *line = window, *line_end; last_end && line <= last_end; line = line_end + 1) {
            line_end = memchr(line, '\n', (size_t)(last_end + 1 - line));
            *line_end = 0;
            if (!skipping)
                TRY(add_line(map, line, line_end == last_end && map->offset == end ? last : any));
            skipping = false;
        }
        skipping = !last_end;
    }
    return NULL;
}
