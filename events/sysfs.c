#include "events/sysfs.h"

#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <fnmatch.h>

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

struct error *sysfs_list(const char *folder, const char *child, const char *pattern,
                         name_vec *names)
{
    AUTO_FREE char *path = text_format("%s/%s", folder, child);
    TRY_ALLOC(path);
    AUTO_CLOSEDIR DIR *entries = opendir(path);
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.' || fnmatch(pattern, entry->d_name, FNM_CASEFOLD) != 0)
            continue;
        TRY(vec_reserve(names, names->len + 1));
        TRY_ALLOC(names->at[names->len] = strdup(entry->d_name));
        names->len++;
    }
    vec_sort(names, compare_names);
    return NULL;
}

void names_deinit(name_vec *names)
{
    vec_for_each (name, names)
        free(*name);
    vec_free(names);
}

struct error *sysfs_read_line(struct buffer *line, const char *format, ...)
{
    AUTO_BUFFER struct buffer path = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    struct error *error = file_read(buffer_text(&path), line);
    if (error && error->code == ERROR_NO_MEMORY)
        return error;
    line->len = error ? 0 : strcspn(buffer_text(line), "\n");
    error_destroy(error);
    buffer_text(line);
    return error_first(buffer_check(&path), buffer_check(line));
}
