#include "symbols/elf/debuginfod.h"

#include "base/text.h"
#include "symbols/elf/elf_file_private.h"

#include <dlfcn.h>
#include <errno.h>

#define LIBRARY "libdebuginfod.so.1"

struct download {
    const struct file_search *search;
    uint64_t told; /* when the user last heard of it, or when it began */
    bool announced;
};

/* The library takes no context for its callback, but it can be asked for one. */
static int show_progress(void *client, long done, long total)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    void *(*get_context)(void *) = dlsym(library, "debuginfod_get_user_data");
    const char *(*get_url)(void *) = dlsym(library, "debuginfod_get_url");
    struct download *download = get_context(client);
    bool has_begun = get_url(client) && total > 0;
    dlclose(library);

    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now - download->told < 2 * NS_PER_S && (download->announced || !has_begun))
        return 0;
    download->told = now;
    download->announced |= has_begun;
    const char *name = base_name(download->search->path);
    if (has_begun)
        warn_of(download->search->warnings, WARNING_STATUS,
                "downloading debug information for %s: %s of %s", name,
                text_size((uint64_t)done).text, text_size((uint64_t)total).text);
    else
        warn_of(download->search->warnings, WARNING_STATUS, "waiting for debuginfod to find %s",
                name);
    return 0;
}

/* Returns a descriptor, or a negative errno. */
static int fetch(void *library, struct download *download, const struct build_id *id)
{
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void (*set_context)(void *, void *) = dlsym(library, "debuginfod_set_user_data");
    void (*set_progress)(void *, int (*)(void *, long, long)) =
        dlsym(library, "debuginfod_set_progressfn");
    int (*find)(void *, const unsigned char *, int, char **) =
        dlsym(library, "debuginfod_find_debuginfo");
    void *client = begin && end && set_context && set_progress && find ? begin() : NULL;
    if (!client)
        return -ENOSYS;
    set_context(client, download);
    set_progress(client, show_progress);
    AUTO_FREE char *path = NULL;
    int fd = find(client, id->bytes, id->size, &path);
    end(client);
    return fd;
}

struct error *download_debug_file(const struct file_search *search, const struct build_id *id,
                                  struct elf_file **found)
{
    *found = NULL;
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")] || !id->size || !search->may_download)
        return NULL;
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
    if (!library) {
        warn_of(search->warnings, WARNING_NAMES_MISSING,
                "DEBUGINFOD_URLS is set, but " LIBRARY " is missing; "
                "on Debian and Ubuntu, install libdebuginfod1");
        return NULL;
    }
    struct download download = {.search = search, .told = clock_ns(CLOCK_MONOTONIC)};
    AUTO_CLOSE int fd = fetch(library, &download, id);
    dlclose(library);
    char reason[128];
    if (fd < 0 && fd != -ENOENT)
        warn_of(search->warnings, WARNING_NAMES_MISSING,
                "cannot download debug information from %s: %s", servers,
                strerror_r(-fd, reason, sizeof(reason)));
    if (fd < 0)
        return NULL;
    TRY(elf_file_from_fd(fd, found));
    if (!*found || elf_file_is_damaged(*found) || !build_id_equal(&(*found)->build_id, id)) {
        warn_of(search->warnings, WARNING_NAMES_MISSING,
                "what debuginfod has for %s is corrupt, and was not used", search->path);
        elf_file_cleanup(found);
    }
    return NULL;
}
