#include "ingest/perf_data/recorded_files.h"

#include "symbols/elf/debug_file.h"
#include "symbols/kernel/kallsyms.h"

#include <limits.h>

#define KERNEL_PATH "[kernel.kallsyms]"

void recorded_files_deinit(struct recorded_files *files)
{
    strings_deinit(&files->paths);
    vec_free(&files->build_ids);
    vec_free(&files->kernel.regions);
}

struct error *recorded_files_expect(struct recorded_files *files, const char *path,
                                    const struct build_id *build_id)
{
    uint32_t id;
    TRY(strings_intern_n(&files->paths, path, mapped_path_length(path), &id));
    bool known = id < files->build_ids.len;
    TRY(vec_extend(&files->build_ids, id + (size_t)1, 0));
    /* If two builds ran from one path, nothing tells which mapping was which: match neither. */
    bool ambiguous = known && !build_id_equal(&files->build_ids.at[id], build_id);
    files->build_ids.at[id] = ambiguous ? (struct build_id){.size = 1} : *build_id;
    return NULL;
}

static struct build_id expected_build_id(void *context, const char *path)
{
    const struct recorded_files *files = context;
    uint32_t id = strings_find(&files->paths, path);
    return id < files->build_ids.len ? files->build_ids.at[id] : (struct build_id){0};
}

static struct error *open_file(void *context, const struct file_request *request,
                               struct elf_file **file, bool *unverified)
{
    const struct recorded_files *files = context;
    if (request->build_id.size) {
        struct file_search search = {.path = request->path,
                                     .identity.build_id = request->build_id,
                                     .is_vdso = request->is_vdso,
                                     .symfs = files->symfs,
                                     .warnings = files->warnings};
        bool differs;
        return find_object_file(&search, file, &differs);
    }
    if (request->path[0] != '/') /* the vdso is part of the kernel */
        return request->is_vdso && files->kernel.boot_stamp ? elf_file_from_vdso(file) : NULL;

    const char *root = files->symfs ? files->symfs : "";
    char whole[PATH_MAX];
    snprintf(whole, sizeof(whole), "%s%s", root, request->path);
    TRY(elf_file_from_path(whole, file));
    /* Under --symfs the file is a copy, with an inode and a time of its own. */
    const struct stat *status = *file && !*root ? elf_file_status(*file) : NULL;
    uint64_t inode = request->mapping->inode;
    if (status && ((inode && status->st_ino != inode) ||
                   (files->written && timespec_ns(status->st_mtim) > files->written)))
        elf_file_cleanup(file);
    *unverified = *file;
    return NULL;
}

static struct error *kernel_layout(void *context, const struct kernel_layout **layout)
{
    *layout = &((struct recorded_files *)context)->kernel;
    return NULL;
}

struct host recorded_files_host(struct recorded_files *files)
{
    return (struct host){.context = files,
                         .open_file = open_file,
                         .expected_build_id = expected_build_id,
                         .kernel_layout = kernel_layout};
}

static bool has_running_build(struct recorded_files *files, const struct mapping_record *mapping,
                              const char *path, const char *module)
{
    struct build_id recorded =
        mapping->build_id.size ? mapping->build_id : expected_build_id(files, path);
    struct build_id running = recorded.size ? kernel_build_id("", module) : recorded;
    return running.size && build_id_matches(&running, &recorded);
}

/* The path ends with the name of a symbol, and the offset is that symbol's address. */
static struct error *map_kernel_proper(struct recorded_files *files,
                                       const struct mapping_record *mapping)
{
    if (!mapping->offset || !has_running_build(files, mapping, KERNEL_PATH, NULL))
        return NULL;
    CLEANUP(kallsyms_deinit) struct kallsyms symbols = {0};
    TRY(kallsyms_init(&symbols, "", NULL));
    if (kallsyms_bound(&symbols, mapping->path + strlen(KERNEL_PATH)) == mapping->offset)
        files->kernel.boot_stamp = kernel_boot_stamp("");
    return NULL;
}

static struct error *add_region(struct kernel_layout *kernel, const struct kernel_region *region)
{
    size_t at = vec_upper_bound(&kernel->regions, start, region->start);
    TRY(vec_push(&kernel->regions, *region));
    struct kernel_region *all = kernel->regions.at;
    memmove(all + at + 1, all + at, (kernel->regions.len - 1 - at) * sizeof(*all));
    all[at] = *region;
    kernel->version++;
    return NULL;
}

struct error *recorded_files_map_kernel(struct recorded_files *files,
                                        const struct mapping_record *mapping)
{
    if (starts_with(mapping->path, KERNEL_PATH))
        return map_kernel_proper(files, mapping);
    if (mapping->path[0] != '/' && mapping->path[0] != '[')
        return NULL;

    /* "[snd_hda]" or "/lib/modules/.../snd-hda.ko.xz" */
    struct kernel_region part = {.start = mapping->start, .end = mapping->start + mapping->size};
    const char *name = base_name(mapping->path) + (mapping->path[0] == '[');
    snprintf(part.name, sizeof(part.name), "%.*s", (int)strcspn(name, ".]"), name);
    for (char *dash; (dash = strchr(part.name, '-'));)
        *dash = '_';

    AUTO_VEC kernel_regions running = {0};
    if (files->kernel.boot_stamp && has_running_build(files, mapping, mapping->path, part.name))
        TRY(kernel_list_regions("", &running));
    vec_for_each (region, &running) {
        if (region->start == part.start && strcmp(region->name, part.name) == 0)
            return add_region(&files->kernel, region);
    }
    return add_region(&files->kernel, &part);
}
