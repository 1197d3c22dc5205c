/* The parts of the kernel that come and go, each of which is a module of its own. */
#include "ingest/modules_private.h"

#define KERNEL_PATH "[kernel.kallsyms]"

static struct error *add_part(struct modules *modules, const struct kernel_region *region,
                              uint64_t boot)
{
    char path[sizeof(region->name) + 2];
    snprintf(path, sizeof(path), "[%s]", region->is_bpf ? "bpf" : region->name);
    struct kernel_part part = {region->start, region->end, NULL};
    struct object object = {.kind = OBJECT_KERNEL, .size = boot, .modified = region->stamp};
    TRY(modules_add_plain(modules, object, path, &part.module));

    size_t at = vec_upper_bound(&modules->kernel_parts, start, part.start);
    TRY(vec_push(&modules->kernel_parts, part));
    struct kernel_part *parts = modules->kernel_parts.at;
    memmove(parts + at + 1, parts + at, (modules->kernel_parts.len - 1 - at) * sizeof(part));
    parts[at] = part;
    return NULL;
}

/* What is loaded between two looks stays nameless. What is unloaded loses its names at the end,
 * when its stamp is not found, so whatever takes its place never gets them. */
static struct error *refresh(struct modules *modules)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC_COARSE);
    if (modules->kernel_listed && now - modules->kernel_listed < NS_PER_S)
        return NULL;
    modules->kernel_listed = now;
    AUTO_VEC kernel_regions regions = {0};
    TRY(kernel_list_regions("", &regions));
    modules->kernel_parts.len = 0;
    vec_for_each (region, &regions)
        TRY(add_part(modules, region, modules->kernel->object.size));
    return NULL;
}

struct error *modules_find_in_kernel(struct modules *modules, uint64_t address,
                                     struct module **module)
{
    if (!modules->replaying)
        TRY(refresh(modules));
    size_t below = vec_upper_bound(&modules->kernel_parts, start, address);
    const struct kernel_part *part = below ? &modules->kernel_parts.at[below - 1] : NULL;
    *module = part && address < part->end ? part->module : modules->kernel;
    return NULL;
}

static struct error *has_running_build(struct modules *modules,
                                       const struct mapping_record *mapping, const char *path,
                                       const char *module, bool *same)
{
    uint32_t id;
    TRY(strings_intern(&modules->paths, path, &id));
    struct build_id recorded =
        mapping->build_id.size ? mapping->build_id : modules_expected(modules, id);
    struct build_id running = recorded.size ? kernel_build_id("", module) : recorded;
    *same = running.size && build_id_matches(&running, &recorded);
    return NULL;
}

/* The path ends with the name of a symbol, and the offset is that symbol's address. */
static struct error *map_kernel_proper(struct modules *modules,
                                       const struct mapping_record *mapping)
{
    bool same;
    TRY(has_running_build(modules, mapping, KERNEL_PATH, NULL, &same));
    if (!same || !mapping->offset)
        return NULL;
    CLEANUP(kallsyms_deinit) struct kallsyms symbols = {0};
    TRY(kallsyms_init(&symbols, "", NULL));
    if (kallsyms_text_start(&symbols, mapping->path + strlen(KERNEL_PATH)) == mapping->offset)
        modules->kernel->object.size = kernel_boot_stamp("");
    return NULL;
}

struct error *modules_map_kernel(struct modules *modules, const struct mapping_record *mapping)
{
    if (starts_with(mapping->path, KERNEL_PATH))
        return map_kernel_proper(modules, mapping);
    if (mapping->path[0] != '/' && mapping->path[0] != '[')
        return NULL;
    /* "[snd_hda]" or "/lib/modules/.../snd-hda.ko.xz" */
    struct kernel_region part = {mapping->start, mapping->start + mapping->size};
    const char *name = base_name(mapping->path) + (mapping->path[0] == '[');
    snprintf(part.name, sizeof(part.name), "%.*s", (int)strcspn(name, ".]"), name);
    for (char *dash; (dash = strchr(part.name, '-'));)
        *dash = '_';

    bool same = false;
    AUTO_VEC kernel_regions regions = {0};
    if (modules->kernel->object.size)
        TRY(has_running_build(modules, mapping, mapping->path, part.name, &same));
    if (same)
        TRY(kernel_list_regions("", &regions));
    vec_for_each (region, &regions) {
        if (region->start == part.start && strcmp(region->name, part.name) == 0)
            return add_part(modules, region, modules->kernel->object.size);
    }
    return add_part(modules, &part, 0);
}
