/* name_addresses FILE <ADDRESSES: runs prof's symbolizer on hexadecimal file addresses, and prints
 * their frames as `llvm-symbolizer --no-demangle` does, less the columns. */
#include "symbols/symbolize.h"

static void print_warning(const struct warning *warning)
{
    fprintf(stderr, "%s\n", warning->text);
}

static struct error *add_object(struct profile *profile, const char *path, uint32_t *id)
{
    AUTO_ELF_FILE struct elf_file *file = NULL;
    TRY(elf_file_from_path(path, &file));
    if (!file)
        return error_new(ERROR_BAD_DATA, "%s is not an ELF file", path);
    struct object object = {.kind = OBJECT_ELF, .file = elf_file_identity(file)};
    TRY(profile_intern(profile, path, &object.path));
    return profile_add_object(profile, &object, id);
}

static void print_location(const struct profile *profile, const struct location *location)
{
    for (size_t i = 0; i < location->frame_count; i++) {
        const struct frame *frame = &profile->frames.at[location->first_frame + i];
        printf("%s\n%s:%u\n", profile_string(profile, profile->functions.at[frame->function].name),
               frame->file ? profile_string(profile, frame->file) : "??", frame->line);
    }
    putchar('\n');
}

static struct error *run(const char *path)
{
    CLEANUP(profile_deinit) struct profile profile = {0};
    AUTO_VEC id_vec locations = {0};
    uint32_t object = 0, id;
    TRY(profile_init(&profile));
    TRY(add_object(&profile, path, &object));
    for (char line[64]; fgets(line, sizeof(line), stdin);) {
        TRY(profile_add_location(&profile, object, strtoull(line, NULL, 16), &id));
        TRY(vec_push(&locations, id));
    }
    CLEANUP(warnings_deinit) struct warnings warnings = {.listener = print_warning};
    TRY(symbolize(&profile, &(struct symbolize_options){.depth = DEBUG_ALL}, &warnings));
    vec_for_each (location, &locations)
        print_location(&profile, &profile.locations.at[*location]);
    return NULL;
}

int main(int argc, char **argv)
{
    struct error *error =
        argc == 2 ? run(argv[1]) : error_new(ERROR_USAGE, "usage: name_addresses FILE <ADDRESSES");
    int status = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", error->message);
    error_destroy(error);
    return status;
}
