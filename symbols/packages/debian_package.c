#include "symbols/packages/debian_package.h"

#include "base/cursor.h"
#include "base/file.h"
#include "symbols/cache/cache.h"

#define LISTS "/var/lib/dpkg/info"
#define CACHE_NAME "packages"

/* In a list, /usr/lib may still be /lib. */
static bool lists_path(const struct buffer *list, const char *path)
{
    for (int merged = 0; merged <= starts_with(path, "/usr/"); merged++) {
        char line[PATH_MAX + 2];
        snprintf(line, sizeof(line), "\n%s\n", merged ? path + strlen("/usr") : path);
        if (list->len && memmem(list->at, list->len, line, strlen(line)))
            return true;
    }
    return false;
}

/* Each package has a PACKAGE[:ARCH].list. Those that begin like the file's name come first. */
static void search_lists(const char *path, struct buffer *package)
{
    enum { ALIKE = 4 };
    AUTO_CLOSEDIR DIR *folder = opendir(LISTS);
    AUTO_BUFFER struct buffer list = {0};
    for (int alike = 1; folder && alike >= 0; alike--) {
        for (struct dirent *entry; (entry = readdir(folder));) {
            const char *name = entry->d_name;
            if ((strncmp(name, base_name(path), ALIKE) == 0) != alike || !ends_with(name, ".list"))
                continue;
            char whole[PATH_MAX];
            snprintf(whole, sizeof(whole), LISTS "/%s", name);
            error_destroy(file_read(whole, &list));
            if (lists_path(&list, path)) {
                buffer_add(package, name, MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));
                return;
            }
        }
        rewinddir(folder);
    }
}

/* The cache holds the folder's stamp, which every installation changes, and then pairs of a path
 * and its package; "" for none. */
bool debian_package_of(const char *path, struct buffer *package)
{
    struct stat status;
    if (stat(LISTS, &status) != 0)
        return false;
    const struct file_stamp stamp = file_stamp_of(&status);
    CLEANUP(cache_unmap) struct cached cached = cache_map(CACHE_NAME);
    bool applies = cached.size >= sizeof(stamp) && cached.size < 64 * KIB &&
                   memcmp(cached.bytes, &stamp, sizeof(stamp)) == 0;
    struct cursor pairs = cursor_over(cached.bytes, applies ? cached.size : 0);
    for (cursor_bytes(&pairs, sizeof(stamp)); cursor_left(&pairs);) {
        const char *known = cursor_string(&pairs), *name = cursor_string(&pairs);
        if (strcmp(known, path) == 0) {
            buffer_add_text(package, name);
            return package->len;
        }
    }
    search_lists(path, package);
    AUTO_BUFFER struct buffer contents = {.failed = package->failed};
    buffer_add(&contents, applies ? cached.bytes : &stamp, applies ? cached.size : sizeof(stamp));
    buffer_printf(&contents, "%s%c%s%c", path, 0, buffer_text(package), 0);
    cache_store(CACHE_NAME, &contents);
    return package->len;
}
