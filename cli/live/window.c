#include "cli/live/window.h"

#include <errno.h>
#include <fcntl.h>

#include "analysis/input.h"
#include "profile/format/rewrite.h"
#include "profile/merge.h"
#include "record/output/rotated_files.h"

static void drop_oldest(struct window *window, size_t count)
{
    int_vec *intervals = &window->intervals;
    for (size_t i = 0; i < count; i++)
        close(intervals->at[i]);
    intervals->len -= count;
    if (count)
        memmove(intervals->at, intervals->at + count, intervals->len * sizeof(*intervals->at));
}

struct error *window_add(struct window *window, int fd, uint64_t number)
{
    AUTO_CLOSE int owned = fd;
    size_t count = window->intervals.len;
    drop_oldest(window, number != window->next ? count : count >= window->most);
    window->next = number + 1;
    TRY(vec_push(&window->intervals, owned));
    take_fd(&owned);
    return NULL;
}

struct error *window_copy(struct window *to, const struct window *from)
{
    drop_oldest(to, to->intervals.len);
    to->most = from->most;
    vec_for_each (fd, &from->intervals) {
        int copy = fcntl(*fd, F_DUPFD_CLOEXEC, 0);
        if (copy < 0)
            return error_advise(error_errno(errno, "cannot keep the intervals"),
                                "Choose a shorter --window, or raise ulimit -n.");
        TRY(window_add(to, copy, to->next));
    }
    return NULL;
}

void window_deinit(struct window *window)
{
    drop_oldest(window, window->intervals.len);
    vec_free(&window->intervals);
}

static struct error *list_paths(const struct window *window, struct strings *paths)
{
    vec_for_each (fd, &window->intervals) {
        char path[32];
        uint32_t id;
        snprintf(path, sizeof(path), "/proc/self/fd/%d", *fd);
        TRY(strings_intern(paths, path, &id));
    }
    return NULL;
}

struct error *window_load(const struct window *window, const struct load_options *options,
                          struct loaded *loaded)
{
    CLEANUP(strings_deinit) struct strings paths = {0};
    TRY(list_paths(window, &paths));
    TRY(load(options, paths.texts.at, paths.texts.len, NULL, loaded));
    profile_join_sources(&loaded->profile);
    return NULL;
}

/* What the recorder wrote, without what load() derives from it. */
struct contents {
    struct profile profile;
    VEC(struct sample) samples;
};

static void contents_deinit(struct contents *contents)
{
    profile_deinit(&contents->profile);
    vec_free(&contents->samples);
}

static struct error *keep_sample(void *context, const struct sample *sample)
{
    return vec_push(&((struct contents *)context)->samples, *sample);
}

static struct error *read_interval(void *context, const char *path)
{
    struct contents *contents = context;
    return input_read(path, NULL, &contents->profile, &(struct sample_sink){keep_sample, contents},
                      NULL);
}

struct error *window_save(const struct window *window, const char *prefix, struct buffer *name)
{
    CLEANUP(strings_deinit) struct strings paths = {0};
    CLEANUP(contents_deinit) struct contents contents = {0};
    struct profile *profile = &contents.profile;
    TRY(list_paths(window, &paths));
    TRY(profile_init(profile));
    TRY(merge_files(profile, paths.texts.at, paths.texts.len, NULL, read_interval, &contents));
    profile_join_sources(profile);

    CLEANUP(rotated_files_close) struct rotated_files files = {0};
    TRY(rotated_files_open(&files, prefix, 1));
    CLEANUP(staged_file_discard) struct staged_file file = NO_STAGED_FILE;
    TRY(rotated_files_create(&files, profile->sources.at[0].start, &file));
    TRY(profile_write(profile, contents.samples.at, contents.samples.len, file.fd, prefix));
    TRY(rotated_files_publish(&files, &file, profile->sources.at[0].start));
    buffer_printf(name, "%.*s%s", (int)(base_name(prefix) - prefix), prefix,
                  files.published.at[0].name);
    return buffer_check(name);
}
