#include "symbols/symbolize.h"

#include "base/ranges.h"
#include "symbols/cache/cached_frames.h"
#include "symbols/dwarf/cfi.h"
#include "symbols/elf/out_of_memory.h"
#include "symbols/jit/jit_names.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/object_symbols_private.h"
#include "symbols/open_objects.h"
#include "symbols/pending_frames.h"

enum { MAX_LOST_FILES_TOLD = 5 };

struct namer {
    struct profile *profile;
    const struct symbolize_options *options;
    struct warnings *warnings;
    unsigned lost_files;

    kernel_regions regions;
    struct kallsyms kallsyms;
    bool has_kallsyms, has_regions;

    /* The object in hand, and its locations by address. */
    uint32_t object;
    const uint32_t *locations;
    size_t count;
    bool any_unnamed; /* some have not been through the symbolizer */
    struct pending_frames pending;
};

static void namer_deinit(struct namer *namer)
{
    vec_free(&namer->regions);
    kallsyms_deinit(&namer->kallsyms);
    pending_frames_deinit(&namer->pending);
}

static const struct location *location_at(const struct namer *namer, size_t i)
{
    return &namer->profile->locations.at[namer->locations[i]];
}

static const struct object *object_of(const struct namer *namer)
{
    return &namer->profile->objects.at[namer->object];
}

static void tell_of_lost_file(struct namer *namer, const char *what_happened)
{
    if (namer->any_unnamed && namer->lost_files++ < MAX_LOST_FILES_TOLD)
        warn_of(namer->warnings, WARNING_NAMES_MISSING, "%s %s, so its functions have no names",
                profile_string(namer->profile, object_of(namer)->path), what_happened);
}

/* One frame for each location; `names` may be NULL, and so may any of them. */
static struct error *commit_names(struct namer *namer, const char *const *names)
{
    for (size_t i = 0; i < namer->count; i++) {
        struct pending_location waiting = {namer->locations[i], NAMING_SYMBOL, 1,
                                           location_at(namer, i)->address};
        TRY(pending_frames_add(&namer->pending, waiting,
                               &(struct source_frame){.name = names ? names[i] : NULL}));
    }
    return pending_frames_commit(&namer->pending, namer->profile, namer->object);
}

/* At its first byte, a restored frame stands for the function as a whole: what is inlined there
 * need not have made the tail call. */
static struct error *add_pending(struct namer *namer, uint32_t id,
                                 const struct cached_address *about, const source_frames *frames)
{
    bool outer_only = about->is_first_byte && namer->profile->locations.at[id].restored;
    struct pending_location waiting = {id, (enum naming)about->naming, outer_only ? 1 : frames->len,
                                       about->start};
    return pending_frames_add(&namer->pending, waiting, outer_only ? vec_last(frames) : frames->at);
}

static struct error *describe_locations(struct namer *namer, struct object_symbols *code,
                                        struct cached_frames *cache)
{
    AUTO_VEC source_frames frames = {0};
    pending_frames_deinit(&namer->pending);
    for (size_t i = 0; i < namer->count; i++) {
        uint64_t address = location_at(namer, i)->address, start;
        enum naming naming;
        TRY(object_symbols_describe(code, address, &frames, &naming));
        struct cached_address about = {.address = address, .start = address, .naming = naming};
        about.is_first_byte =
            frames.len > 1 && object_symbols_find(code, address, &start) && start == address;
        if (!vec_last(&frames)->name && code->file)
            cfi_function_start(&code->cfi, address, &about.start);
        TRY(add_pending(namer, namer->locations[i], &about, &frames));
        TRY(cached_frames_add(cache, about, &frames));
    }
    return NULL;
}

/* Stores false unless the cache has every location. */
static struct error *recall_locations(struct namer *namer, const struct cached_frames *cache,
                                      bool *recalled)
{
    AUTO_VEC source_frames frames = {0};
    *recalled = false;
    for (size_t i = 0; i < namer->count; i++) {
        const struct cached_address *about =
            cached_frames_find(cache, location_at(namer, i)->address);
        if (!about || about->naming > NAMING_DEBUG)
            return NULL;
        TRY(cached_frames_get(cache, about, &frames));
        TRY(add_pending(namer, namer->locations[i], about, &frames));
    }
    *recalled = true;
    return NULL;
}

/* An answer that came with a warning is not cached, so the next report gives the warning too. */
static struct error *read_locations(struct namer *namer, struct object_symbols *code,
                                    struct cached_frames *cache, struct warnings *troubles)
{
    code->search.warnings = troubles;
    TRY(object_symbols_load(code));
    for (bool again = true; again;) {
        TRY(describe_locations(namer, code, cache));
        TRY(object_symbols_drop_unsound(code, &again));
    }
    struct debug_problems problems =
        code->debug_info ? debug_info_problems(code->debug_info) : (struct debug_problems){0};
    if (problems.missing_dwo)
        TRY(warnings_add(
            troubles, WARNING_NAMES_MISSING,
            "%s lacks inline frames, because its split DWARF (%s) is missing or from another "
            "build; put the .dwo files where the compiler left them, or %s.dwp beside it",
            code->search.path, problems.missing_dwo, base_name(code->search.path)));
    return troubles->all.len || problems.read_dwo ? NULL : cached_frames_store(cache);
}

/* A line without inline frames comes from a split unit that was missing, and may be there now. */
static bool any_partial(const struct namer *namer)
{
    for (size_t i = 0; i < namer->count; i++) {
        const struct location *location = location_at(namer, i);
        if (namer->profile->frames.at[location->first_frame].line)
            return true;
    }
    return false;
}

static struct error *name_from_files(struct namer *namer, struct object_symbols *code)
{
    if (!namer->any_unnamed && !code->debug_file && !any_partial(namer))
        return NULL; /* the recorder has seen all that there is */
    if (!code->file && !code->debug_file && namer->options->held)
        tell_of_lost_file(namer, "was overwritten during the recording");
    else if (!code->file && !code->debug_file)
        tell_of_lost_file(namer, code->differs ? "has changed since it was recorded"
                                               : "has gone since it was recorded");
    CLEANUP(cached_frames_deinit) struct cached_frames cache = {0};
    CLEANUP(warnings_deinit) struct warnings troubles = {.parent = namer->warnings};
    if (namer->options->use_cache && (code->file || code->debug_file)) {
        TRY(object_symbols_find_dwarf_parts(code));
        cached_frames_open(&cache, &code->search.identity.build_id,
                           (const struct elf_file *[FRAME_SOURCES]){code->file, code->debug_file,
                                                                    code->shared_file,
                                                                    code->package_file});
    }
    bool recalled;
    TRY(recall_locations(namer, &cache, &recalled));
    if (!recalled)
        TRY(read_locations(namer, code, &cache, &troubles));
    return pending_frames_commit(&namer->pending, namer->profile, namer->object);
}

static struct error *name_elf(struct namer *namer)
{
    const struct symbolize_options *options = namer->options;
    struct object_symbols *kept = NULL;
    if (options->open_objects)
        TRY(open_objects_find(options->open_objects, namer->profile, namer->object, options,
                              namer->warnings, &kept));
    if (kept)
        return name_from_files(namer, kept);
    CLEANUP(object_symbols_deinit) struct object_symbols code = {0};
    TRY(object_symbols_find_files(&code, namer->profile, namer->object, options, namer->warnings));
    return name_from_files(namer, &code);
}

static struct error *open_kernel(struct namer *namer, bool with_regions,
                                 const struct kallsyms **kallsyms)
{
    struct open_objects *kept = with_regions ? NULL : namer->options->open_objects;
    if (kept && !kept->kernel.table) {
        kallsyms_deinit(&kept->kernel);
        TRY(kallsyms_init(&kept->kernel, "", NULL));
    }
    *kallsyms = kept && kept->kernel.table ? &kept->kernel : &namer->kallsyms;
    if (*kallsyms != &namer->kallsyms)
        return NULL;
    if (with_regions && !namer->has_regions) {
        TRY(kernel_list_regions("", &namer->regions));
        kallsyms_deinit(&namer->kallsyms);
        namer->has_regions = true;
        namer->has_kallsyms = false;
    }
    if (!namer->has_kallsyms)
        TRY(kallsyms_init(&namer->kallsyms, "", namer->has_regions ? &namer->regions : NULL));
    namer->has_kallsyms = true;
    if (!namer->kallsyms.table)
        warn_of(namer->warnings, WARNING_NAMES_MISSING,
                "kernel functions have no names, because /proc/kallsyms hides their "
                "addresses; run as root, or lower the sysctl kernel.kptr_restrict");
    return NULL;
}

static struct error *name_kernel(struct namer *namer)
{
    const struct object *object = object_of(namer);
    if (!object->boot_stamp || object->boot_stamp != kernel_boot_stamp("")) {
        warn_of(namer->warnings, WARNING_NAMES_MISSING,
                "kernel functions have no names, because the recording is not known "
                "to be from the kernel that is running, since it last booted");
        return commit_names(namer, NULL);
    }
    const struct kallsyms *kallsyms;
    TRY(open_kernel(namer, object->load_stamp, &kallsyms));
    const struct kernel_region *found = NULL;
    vec_for_each (region, &namer->regions) {
        if (object->load_stamp && region->stamp == object->load_stamp)
            found = region;
    }
    if (object->load_stamp && !found) {
        tell_of_lost_file(namer, "was unloaded from the kernel");
        return commit_names(namer, NULL);
    }
    AUTO_VEC string_vec names = {0};
    for (size_t i = 0; i < namer->count; i++) {
        uint64_t address = location_at(namer, i)->address;
        TRY(vec_push(&names, found && found->is_bpf ? found->name
                                                    : kallsyms_find(kallsyms, found, address)));
    }
    return commit_names(namer, names.at);
}

/* A pid means something only on the machine where it was recorded. */
static bool find_past_jit(const struct namer *namer, struct jit_source *jit)
{
    char host[256] = "";
    gethostname(host, sizeof(host) - 1);
    uint64_t since = 0;
    vec_for_each (source, &namer->profile->sources) {
        if (!namer->options->symfs &&
            strcmp(profile_string(namer->profile, source->host), host) != 0)
            return false;
        since = MAX(since, source->start);
    }
    *jit = jit_source_of_past(object_of(namer)->pid, since);
    return true;
}

/* The recorder has named what it could. For perf.data and unfinished files, the map is read now. */
static struct error *name_generated(struct namer *namer)
{
    struct jit_source source;
    if (namer->options->held || !find_past_jit(namer, &source))
        return commit_names(namer, NULL);
    source.root = namer->options->symfs;
    struct perf_map map = {0};
    struct stat status;
    AUTO_CLOSE int fd = jit_source_open_map(&source, &status, namer->warnings);
    struct error *error =
        fd < 0 ? NULL : perf_map_read(&map, fd, &status, 0, clock_ns(CLOCK_REALTIME));
    CLEANUP(code_table_deinit) struct code_table table = map.table;
    TRY(error);

    AUTO_VEC string_vec names = {0};
    bool unnamed = false, overlapped = false;
    for (size_t i = 0; i < namer->count; i++) {
        struct code_match match = code_table_find(&table, location_at(namer, i)->address, 0);
        TRY(vec_push(&names, match.coming ? match.coming->name : NULL));
        unnamed |= !match.coming;
        overlapped |= match.overlapped;
    }
    if (unnamed)
        warn_of(namer->warnings, WARNING_NAMES_MISSING, JIT_NO_NAMES_WARNING);
    if (overlapped)
        warn_of(namer->warnings, WARNING_NAMES_MISSING, JIT_OVERLAP_WARNING);
    return commit_names(namer, names.at);
}

static struct error *name_object(struct namer *namer)
{
    enum object_kind kind = object_of(namer)->kind;
    pending_frames_deinit(&namer->pending);
    namer->any_unnamed = false;
    for (size_t i = 0; i < namer->count; i++)
        namer->any_unnamed |= location_at(namer, i)->naming == NAMING_NONE;
    if (kind == OBJECT_ELF || kind == OBJECT_VDSO)
        return name_elf(namer);
    if (!namer->any_unnamed)
        return NULL;
    if (kind == OBJECT_KERNEL)
        return name_kernel(namer);
    if (kind == OBJECT_ANONYMOUS)
        return name_generated(namer);
    if (kind == OBJECT_OFFSETS)
        tell_of_lost_file(namer, "is missing, unreadable or not the build that ran");
    return commit_names(namer, NULL);
}

/* Those that may get better names, by object and then by address. */
static struct error *list_wanted(const struct profile *profile, enum debug_depth depth,
                                 id_vec *wanted)
{
    AUTO_VEC range_vec by_address = {0};
    AUTO_VEC id_vec next_of_object = {0};
    TRY(vec_extend(&next_of_object, profile->objects.len + 1, 0));
    for (uint32_t id = 0; id < profile->locations.len; id++) {
        const struct location *location = &profile->locations.at[id];
        if (location->naming == NAMING_DEBUG ||
            (depth != DEBUG_ALL && !location_is_nameless(profile, location)))
            continue;
        TRY(vec_push(&by_address, (struct range){.start = location->address, .owner = id}));
        next_of_object.at[location->object + 1]++;
    }
    ranges_sort(&by_address);
    for (size_t object = 1; object < next_of_object.len; object++)
        next_of_object.at[object] += next_of_object.at[object - 1];
    TRY(vec_extend(wanted, by_address.len, 0));
    vec_for_each (range, &by_address)
        wanted->at[next_of_object.at[profile->locations.at[range->owner].object]++] = range->owner;
    return NULL;
}

struct error *symbolize(struct profile *profile, const struct symbolize_options *options,
                        struct warnings *warnings)
{
    CLEANUP(namer_deinit)
    struct namer namer = {.profile = profile, .options = options, .warnings = warnings};

    AUTO_VEC id_vec wanted = {0};
    TRY(list_wanted(profile, options->depth, &wanted));
    for (size_t first = 0, end = 0; first < wanted.len; first = end) {
        namer.object = profile->locations.at[wanted.at[first]].object;
        while (end < wanted.len && profile->locations.at[wanted.at[end]].object == namer.object)
            end++;
        namer.locations = wanted.at + first;
        namer.count = end - first;
        TRY(UNLESS_OUT_OF_MEMORY(name_object(&namer)));
    }
    if (namer.lost_files > MAX_LOST_FILES_TOLD)
        warn_of(namer.warnings, WARNING_NAMES_MISSING,
                "%u more files have no names for such reasons",
                namer.lost_files - MAX_LOST_FILES_TOLD);
    return NULL;
}
