#include "symbols/open_objects.h"

#include "symbols/elf/elf_file_private.h"
#include "symbols/object_symbols_private.h"

static void close_object(struct open_object *object)
{
    object_symbols_destroy(object->code);
    free(object->path);
}

static struct error *open_anew(struct open_objects *objects, const struct profile *profile,
                               uint32_t object, const struct symbolize_options *options,
                               struct object_symbols **code)
{
    struct symbolize_options by_path = *options;
    by_path.held = &(held_list){0};
    CLEANUP(close_object) struct open_object opened = {.code = calloc(1, sizeof(*opened.code))};
    TRY_ALLOC(opened.code);
    TRY(object_symbols_find_files(opened.code, profile, object, &by_path, NULL));
    if (!opened.code->file ||
        (held_for(options, object).file->companion && !opened.code->is_neighbour))
        return NULL;
    TRY_ALLOC(opened.code->search.path = opened.path = strdup(opened.code->search.path));
    TRY(vec_push(&objects->all, opened));
    *code = opened.code;
    opened = (struct open_object){0};
    return NULL;
}

struct error *open_objects_find(struct open_objects *objects, const struct profile *profile,
                                uint32_t object, const struct symbolize_options *options,
                                struct warnings *warnings, struct object_symbols **code)
{
    const struct object *wanted = &profile->objects.at[object];
    *code = NULL;
    if (!held_for(options, object).file)
        return NULL;
    vec_for_each (known, &objects->all) {
        const struct elf_file *file = known->code->file;
        if (file && strcmp(known->path, profile_string(profile, wanted->path)) == 0 &&
            elf_file_matches(file, &wanted->file) && !elf_file_changed(file)) {
            known->idle_rounds = 0;
            *code = known->code;
        }
    }
    if (!*code)
        TRY(open_anew(objects, profile, object, options, code));
    if (*code)
        (*code)->search.warnings = warnings;
    return NULL;
}

void open_objects_end_round(struct open_objects *objects)
{
    enum { MOST_IDLE_ROUNDS = 10 };
    size_t kept = 0;
    vec_for_each (object, &objects->all) {
        object->code->search.warnings = NULL;
        if (object->idle_rounds++ < MOST_IDLE_ROUNDS)
            objects->all.at[kept++] = *object;
        else
            close_object(object);
    }
    objects->all.len = kept;
}

void open_objects_deinit(struct open_objects *objects)
{
    vec_for_each (object, &objects->all)
        close_object(object);
    vec_free(&objects->all);
    kallsyms_deinit(&objects->kernel);
}
