#include "symbols/debug_file.h"

#include "base/buffer.h"

static struct error *try_directory(const struct object *object, const char *directory,
                                   struct elf_file **file)
{
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "%s/.build-id/", directory);
    for (size_t i = 0; i < object->build_id.size; i++)
        buffer_printf(&path, i ? "%02x" : "%02x/", object->build_id.bytes[i]);
    buffer_add_text(&path, ".debug");
    TRY(elf_file_from_path(buffer_text(&path), file));
    if (*file && !elf_file_matches(*file, object))
        elf_file_destroy(TAKE(*file));
    return buffer_check(&path);
}

struct error *debug_file_find(const struct object *object, const string_vec *directories,
                              struct elf_file **file)
{
    *file = NULL;
    if (!object->build_id.size)
        return NULL;
    for (size_t i = 0; i < directories->len && !*file; i++)
        TRY(try_directory(object, directories->at[i], file));
    return *file ? NULL : try_directory(object, "/usr/lib/debug", file);
}
