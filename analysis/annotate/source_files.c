#include "analysis/annotate/source_files.h"

#include "analysis/naming/routine.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct error *split_lines(struct source_file *file, const uint8_t *bytes, size_t size)
{
    enum { TAB = 4 };
    for (size_t at = 0; at < size; at++) {
        size_t start = file->text.len;
        TRY(vec_push(&file->starts, start));
        for (; at < size && bytes[at] != '\n'; at++) {
            if (bytes[at] == '\t' || !bytes[at])
                buffer_add(&file->text, "    ", TAB - (file->text.len - start) % TAB);
            else if (bytes[at] != '\r')
                buffer_add(&file->text, &bytes[at], 1);
        }
        buffer_add(&file->text, "", 1);
    }
    return buffer_check(&file->text);
}

/* The path comes from a recording, so it may name a device, a FIFO or an endless file in /proc. */
static struct error *try_path(struct source_file *file, const char *directory, const char *tail)
{
    AUTO_FREE char *path = text_format("%s%s%s", directory, *directory ? "/" : "", tail);
    TRY_ALLOC(path);
    struct stat status;
    if (file->found || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        (size_t)status.st_size > 64 * MIB)
        return NULL;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return NULL;
    AUTO_FREE uint8_t *bytes = malloc((size_t)status.st_size);
    TRY_ALLOC(bytes);
    ssize_t size = read(fd, bytes, (size_t)status.st_size);
    file->found = size > 0;
    file->modified = timespec_ns(status.st_mtim);
    return file->found ? split_lines(file, bytes, (size_t)size) : NULL;
}

/* With only the end of a path, a folder can lead to another recorded file of the same name. */
static bool leads_to_namesake(const struct profile *profile, const char *path,
                              const char *directory, const char *tail)
{
    AUTO_FREE char *joined = text_format("%s/%s", directory, tail);
    AUTO_FREE char *found = joined ? realpath(joined, NULL) : NULL;
    const size_t parts = found ? common_path_parts(found, path) : 0;
    for (size_t i = 0; parts && i < profile->frames.len; i++) {
        if (common_path_parts(found, profile_string(profile, profile->frames.at[i].file)) > parts)
            return true;
    }
    return false;
}

struct error *source_files_get(struct source_files *files, uint32_t key, struct source_file **file)
{
    const char *path = profile_string(files->profile, key);
    size_t known = files->files.len;
    TRY(id_map_item(&files->file_at, &files->files, key, file, (struct source_file){0}));
    if (files->files.len == known || !*path)
        return NULL;
    vec_for_each (directory, files->directories) {
        for (const char *tail = path; tail && !(*file)->found; tail = strchr(tail + 1, '/')) {
            if (!leads_to_namesake(files->profile, path, *directory, tail))
                TRY(try_path(*file, *directory, tail));
        }
    }
    if (files->symfs)
        TRY(try_path(*file, files->symfs, path));
    TRY(try_path(*file, "", path));
    /* A JVM knows a file only by its package. These are where projects usually keep those. */
    static const char *const roots[][2] = {{".java", "src/main/java"},
                                           {".kt", "src/main/kotlin"},
                                           {".scala", "src/main/scala"},
                                           {".groovy", "src/main/groovy"},
                                           {".clj", "src/main/clojure"}};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
        if (!ends_with(path, roots[i][0]))
            continue;
        TRY(try_path(*file, roots[i][1], path));
        TRY(try_path(*file, roots[0][1], path));
        TRY(try_path(*file, "src", path));
    }
    return NULL;
}

void source_files_deinit(struct source_files *files)
{
    vec_for_each (file, &files->files) {
        buffer_deinit(&file->text);
        vec_free(&file->starts);
    }
    vec_free(&files->files);
    id_map_deinit(&files->file_at);
}

const char *source_file_line(const struct source_file *file, uint32_t line)
{
    if (!line || line > file->starts.len)
        return NULL;
    return (const char *)file->text.at + file->starts.at[line - 1];
}
