#include "symbols/cache/cache.h"

#include "base/file.h"
#include "base/staged_file.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { MOST_BYTES = 128 * 1024 * 1024, MOST_FILES = 1000 };
enum { MAGIC = 0x31435250 };

struct header {
    uint32_t magic, checksum; /* CRC-32 of what follows */
};

static bool is_private(int fd, struct stat *status)
{
    return fstat(fd, status) == 0 && status->st_uid == geteuid() && !(status->st_mode & 077);
}

static int open_private_folder(const char *path)
{
    mkdir(path, 0700);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    return is_private(fd, &status) && access(path, W_OK) == 0 ? take_fd(&fd) : -1;
}

/* Under sudo, the home may be another user's, and nothing of root's should be left in it. */
static bool is_own(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

static int open_cache_folder(void)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char base[PATH_MAX - 8] = "", path[PATH_MAX];
    if (cache && cache[0] == '/')
        snprintf(base, sizeof(base), "%s", cache);
    else if (home && is_own(home))
        snprintf(base, sizeof(base), "%s/.cache", home);
    mkdir(base, 0700);
    snprintf(path, sizeof(path), "%s/prof", base);
    int fd = is_own(base) ? open_private_folder(path) : -1;
    if (fd >= 0)
        return fd;
    const char *temporary = getenv("TMPDIR");
    snprintf(path, sizeof(path), "%s/prof-%u",
             temporary && temporary[0] == '/' ? temporary : "/tmp", geteuid());
    return open_private_folder(path);
}

/* Few of the kernel's names are ever looked up, so what has been read does not stay resident. */
static uint32_t checksum_of_mapped(const struct header *header, size_t file_size)
{
    const size_t part = 512 * KIB;
    char *file = (char *)header;
    uint32_t checksum = 0;
    for (size_t start = 0; start < file_size; start += part) {
        size_t from = MAX(start, sizeof(*header)), to = MIN(start + part, file_size);
        checksum = libdeflate_crc32(checksum, file + from, to - from);
        if (to < file_size)
            madvise(file + start, part, MADV_DONTNEED);
    }
    return checksum;
}

/* A file's time is sealed with its checksum, and any later write breaks the seal. Only a crash can
 * damage it without that. */
static long seal_of(const struct header *header)
{
    return (long)(1 + header->checksum % (NS_PER_S - 1));
}

static void seal(int fd, const struct header *header)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {.tv_sec = time(NULL) - 1, .tv_nsec = seal_of(header)}};
    futimens(fd, times);
}

static struct cached map(const char *name, bool trusts_seal)
{
    AUTO_CLOSE int folder = open_cache_folder();
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (!is_private(fd, &status) || status.st_size <= (off_t)sizeof(struct header) ||
        status.st_size > MOST_BYTES)
        return (struct cached){0};
    const struct header *header = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (header == MAP_FAILED)
        return (struct cached){0};
    struct cached cached = {header + 1, (size_t)status.st_size - sizeof(*header)};
    bool is_sealed = trusts_seal && status.st_mtim.tv_nsec == seal_of(header);
    if (header->magic != MAGIC ||
        (!is_sealed && header->checksum != checksum_of_mapped(header, (size_t)status.st_size)))
        cache_unmap(&cached);
    return cached;
}

struct cached cache_map(const char *name)
{
    return map(name, false);
}

struct cached cache_map_of_this_boot(const char *name)
{
    return map(name, true);
}

void cache_unmap(struct cached *cached)
{
    if (cached->bytes)
        munmap((struct header *)cached->bytes - 1, sizeof(struct header) + cached->size);
    *cached = (struct cached){0};
}

struct resident {
    uint64_t used, size;
    char name[NAME_MAX + 1];
};

static int compare_residents(const void *left, const void *right)
{
    const struct resident *a = left, *b = right;
    return COMPARE(b->used, a->used);
}

/* Keeps the most recently used files that fit beside a new one of `size` bytes. */
static struct error *make_room(int folder, const char *name, uint64_t size)
{
    AUTO_CLOSE int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSEDIR DIR *list = fd < 0 ? NULL : fdopendir(fd);
    TRY_ALLOC(list);
    take_fd(&fd);
    AUTO_VEC VEC(struct resident) residents = {0};
    for (struct dirent *entry; (entry = readdir(list));) {
        struct stat status;
        if (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode) || strcmp(entry->d_name, name) == 0)
            continue;
        struct resident resident = {MAX(timespec_ns(status.st_atim), timespec_ns(status.st_mtim)),
                                    (uint64_t)status.st_size};
        snprintf(resident.name, sizeof(resident.name), "%s", entry->d_name);
        TRY(vec_push(&residents, resident));
    }
    vec_sort(&residents, compare_residents);
    size_t files = 1;
    vec_for_each (resident, &residents) {
        if (size + resident->size > MOST_BYTES || files == MOST_FILES) {
            unlinkat(folder, resident->name, 0);
        } else {
            size += resident->size;
            files++;
        }
    }
    return NULL;
}

void cache_store(const char *name, const struct buffer *contents)
{
    size_t size = sizeof(struct header) + contents->len;
    struct rlimit limit;
    if (contents->failed || size > MOST_BYTES / 2 || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
        limit.rlim_cur < size)
        return;
    AUTO_CLOSE int folder = open_cache_folder();
    if (folder < 0)
        return;
    struct error *error = make_room(folder, name, size);
    if (error) {
        error_destroy(error);
        return;
    }
    const struct header header = {MAGIC, libdeflate_crc32(0, contents->at, contents->len)};
    CLEANUP(staged_file_discard) struct staged_file file = NO_STAGED_FILE;
    if (staged_file_create(&file, folder, "%s.%d", name, gettid()) == 0 &&
        file_write_all(file.fd, &header, sizeof(header)) == 0 &&
        file_write_all(file.fd, contents->at, contents->len) == 0) {
        seal(file.fd, &header);
        (void)!staged_file_publish(&file, name, true);
    }
}
