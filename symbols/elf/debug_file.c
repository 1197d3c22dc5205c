#include "symbols/elf/debug_file.h"

#include "base/buffer.h"
#include "base/text.h"
#include "symbols/elf/debuginfod.h"
#include "symbols/elf/elf_file_private.h"

#include <limits.h>
#include <lzma.h>
#include <zlib.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

/* A search for a debug file, by build id or else by the checksum in a link. */
struct hunt {
    const struct file_search *search;
    struct build_id id;
    uint32_t checksum;
    const struct elf_file *own;
    struct elf_file **found;
};

struct id_path {
    char text[2 * sizeof(((struct build_id *)0)->bytes) + 2];
};

static struct id_path id_path(const struct build_id *id)
{
    struct id_path path = {""};
    for (size_t i = 0, at = 0; i < id->size; i++)
        at += (size_t)snprintf(path.text + at, 4, i ? "%02x" : "%02x/", id->bytes[i]);
    return path;
}

static const char *root_of(const struct file_search *search)
{
    return search->symfs ? search->symfs : "";
}

static int folder_length(const char *path)
{
    return (int)(base_name(path) - path);
}

static bool is_wanted(const struct hunt *hunt, const struct elf_file *file)
{
    return hunt->id.size ? build_id_equal(&file->build_id, &hunt->id)
                         : crc32_z(0, file->image, file->image_size) == hunt->checksum;
}

/* Does nothing once a file has been found. */
PRINTF(2, 3) static struct error *try_path(const struct hunt *hunt, const char *format, ...)
{
    if (*hunt->found)
        return NULL;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0 ||
        (hunt->own && status.st_dev == hunt->own->status.st_dev &&
         status.st_ino == hunt->own->status.st_ino))
        return NULL;
    AUTO_ELF_FILE struct elf_file *file = NULL;
    TRY(elf_file_from_path(path, &file));
    if (!file || elf_file_is_damaged(file))
        warn_of(hunt->search->warnings, WARNING_NAMES_MISSING,
                "the debug file %s is truncated or corrupt, and was not used", path);
    else if (!is_wanted(hunt, file))
        warn_of(hunt->search->warnings, WARNING_NAMES_MISSING,
                "the debug file %s is from another build, and was not used", path);
    else if (elf_file_has_debug_info(file) || elf_file_section(file, ".symtab"))
        *hunt->found = TAKE(file);
    return NULL;
}

/* `path` is where the file would be if the folder were the root. */
static struct error *try_folder(const struct hunt *hunt, const char *root, const char *folder,
                                const char *path)
{
    if (hunt->id.size)
        TRY(try_path(hunt, "%s%s/.build-id/%s.debug", root, folder, id_path(&hunt->id).text));
    if (!path)
        return NULL;
    TRY(try_path(hunt, "%s%s/%s", root, folder, path + (path[0] == '/')));
    return try_path(hunt, "%s%s/%s", root, folder, base_name(path));
}

static struct error *try_folders(const struct hunt *hunt, const char *path)
{
    const struct file_search *search = hunt->search;
    vec_for_each (folder, &search->debug_directories)
        TRY(try_folder(hunt, "", *folder, path));
    if (search->symfs)
        TRY(try_folder(hunt, search->symfs, SYSTEM_FOLDER, path));
    return try_folder(hunt, "", SYSTEM_FOLDER, path);
}

struct error *find_object_file(const struct file_search *search, struct elf_file **found,
                               bool *differs)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s%s", root_of(search), search->path);
    TRY(search->is_vdso ? elf_file_from_vdso(found) : elf_file_from_path(path, found));
    *differs = *found || access(path, R_OK) == 0;
    if (*found && elf_file_matches(*found, &search->identity))
        return NULL;
    elf_file_cleanup(found);
    const char *home = getenv("HOME");
    if (!home || !search->identity.build_id.size)
        return NULL;
    snprintf(path, sizeof(path), "%s/.debug/.build-id/%s/%s", home,
             id_path(&search->identity.build_id).text, search->is_vdso ? "vdso" : "elf");
    TRY(elf_file_from_path(path, found));
    if (*found && !elf_file_matches(*found, &search->identity))
        elf_file_cleanup(found);
    return NULL;
}

struct error *find_debug_file(const struct file_search *search, const struct elf_file *own,
                              struct elf_file **found, bool *is_neighbour)
{
    *found = NULL;
    *is_neighbour = false;
    struct hunt hunt = {search, search->identity.build_id, .own = own, .found = found};
    struct cursor link = own ? elf_file_contents(own, elf_file_section(own, ".gnu_debuglink"))
                             : cursor_over(NULL, 0);
    const char *name = cursor_string(&link), *path = search->path;
    cursor_bytes(&link, 3 - strlen(name) % 4);
    hunt.checksum = cursor_u32(&link);
    if (link.failed && !hunt.id.size)
        return NULL;
    if (path[0] != '/')
        return try_folders(&hunt, NULL);

    char beside[PATH_MAX];
    int folder = folder_length(path);
    if (link.failed)
        snprintf(beside, sizeof(beside), "%s.debug", path);
    else
        snprintf(beside, sizeof(beside), "%.*s%s", folder, path, base_name(name));
    TRY(try_path(&hunt, "%s%s", root_of(search), beside));
    TRY(try_path(&hunt, "%s%.*s.debug/%s", root_of(search), folder, path, base_name(beside)));
    *is_neighbour = *found;
    TRY(try_folders(&hunt, beside));
    /* An unstripped copy serves as well. */
    vec_for_each (directory, &search->debug_directories) {
        if (hunt.id.size)
            TRY(try_path(&hunt, "%s/%s", *directory, base_name(path)));
    }
    return NULL;
}

struct error *find_shared_file(const struct file_search *search, const struct elf_file *debug,
                               struct elf_file **found, const char **wanted)
{
    *found = NULL;
    struct cursor link = elf_file_contents(debug, elf_file_section(debug, ".gnu_debugaltlink"));
    const char *name = cursor_string(&link);
    struct hunt hunt = {search, build_id_of(link.at, cursor_left(&link)), .found = found};
    struct supplement supplement = elf_file_supplement(debug);
    if (supplement.name && !supplement.is_this_file) {
        name = supplement.name;
        hunt.id = supplement.checksum;
    }
    *wanted = *name ? name : NULL;
    if (!*wanted)
        return NULL;
    if (debug->companion)
        return elf_file_share(debug->companion, found);
    /* A path by build id is often a symbolic link, and the name starts from its target. */
    AUTO_FREE char *real = debug->path ? realpath(debug->path, NULL) : NULL;
    const char *from = real ? real : debug->path ? debug->path : search->path;
    if (name[0] == '/')
        TRY(try_path(&hunt, "%s%s", root_of(search), name));
    else
        TRY(try_path(&hunt, "%.*s%s", folder_length(from), from, name));
    TRY(try_folders(&hunt, name + (starts_with(name, SYSTEM_FOLDER) ? strlen(SYSTEM_FOLDER) : 0)));
    return *found ? NULL : download_debug_file(search, &hunt.id, found);
}

/* Each unit in a package has an id of its own to be checked. */
static struct error *try_package(const char *root, const char *separator, const char *path,
                                 struct elf_file **found)
{
    if (*found)
        return NULL;
    AUTO_FREE char *whole = text_format("%s%s%s.dwp", root, separator, path);
    TRY_ALLOC(whole);
    return elf_file_from_path(whole, found);
}

struct error *find_package(const struct file_search *search, const struct elf_file *debug,
                           struct elf_file **found)
{
    *found = NULL;
    TRY(try_package(root_of(search), "", search->path, found));
    if (debug->path)
        TRY(try_package("", "", debug->path, found));
    vec_for_each (directory, &search->debug_directories) {
        TRY(try_package(*directory, "", search->path, found));
        TRY(try_package(*directory, "/", base_name(search->path), found));
    }
    return try_package(root_of(search), SYSTEM_FOLDER, search->path, found);
}

struct error *hold_debug_files(struct elf_file *own, const char *root, const char *path)
{
    if (elf_file_has_debug_info(own) && !elf_file_section(own, ".gnu_debugaltlink") &&
        !elf_file_section(own, ".debug_sup"))
        return NULL;
    CLEANUP(warnings_deinit) struct warnings unheard = {0};
    const struct file_search search = {
        .path = path, .identity = elf_file_identity(own), .symfs = root, .warnings = &unheard};
    bool is_neighbour;
    if (!elf_file_has_debug_info(own))
        TRY(find_debug_file(&search, own, &own->companion, &is_neighbour));
    /* What this machine has itself can wait until it is needed. */
    if (own->companion && !starts_with(own->companion->path, root))
        elf_file_cleanup(&own->companion);
    struct elf_file *debug = own->companion ? own->companion : own, *shared;
    const char *wanted;
    TRY(find_shared_file(&search, debug, &shared, &wanted));
    debug->companion = shared;
    return NULL;
}

static struct error *unpack(const struct file_search *search, struct cursor packed,
                            struct elf_file **found)
{
    AUTO_BUFFER struct buffer image = {0};
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, 256 * MIB, 0);
    stream.next_in = packed.at;
    stream.avail_in = cursor_left(&packed);
    while (status == LZMA_OK && image.len < 1024 * MIB &&
           (stream.next_out = buffer_room(&image, 64 * KIB))) {
        stream.avail_out = image.cap - image.len;
        status = lzma_code(&stream, LZMA_FINISH);
        image.len = stream.total_out;
    }
    lzma_end(&stream);
    TRY(buffer_check(&image));
    if (status == LZMA_STREAM_END)
        TRY(elf_file_from_memory(image.at, image.len, found));
    if (!*found)
        warn_of(search->warnings, WARNING_NAMES_MISSING,
                "the symbols in .gnu_debugdata of %s are corrupt, and were not used", search->path);
    return NULL;
}

struct error *unpack_debug_data(const struct file_search *search, const struct elf_file *own,
                                struct elf_file **found)
{
    *found = NULL;
    Elf_Scn *section = elf_file_section(own, ".gnu_debugdata");
    return section ? unpack(search, elf_file_contents(own, section), found) : NULL;
}
