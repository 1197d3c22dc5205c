#include "record/calls/function_search.h"

#include "base/procfs.h"
#include "base/text.h"
#include "record/target/mapped_files.h"
#include "symbols/demangle/demangle.h"
#include "symbols/dwarf/inlined_copies.h"
#include "symbols/elf/debug_file.h"
#include "symbols/elf/function_entries.h"
#include "unwind/arch/entry_loop.h"

struct mapped_code {
    const char *path;
    uint64_t start, end, bias;
    struct elf_file *file, *debug_file; /* the second may be NULL */
};

struct candidate {
    struct function_entry entry;
    const struct mapped_code *code;
};

struct search {
    pid_t pid;
    char *name;
    const char *place; /* or NULL */
    struct strings paths;
    VEC(struct mapped_code) codes;
    VEC(struct candidate) candidates;
};

static void search_deinit(struct search *search)
{
    vec_for_each (code, &search->codes) {
        elf_file_cleanup(&code->file);
        elf_file_cleanup(&code->debug_file);
    }
    free(search->name);
    strings_deinit(&search->paths);
    vec_free(&search->codes);
    vec_free(&search->candidates);
}

static struct error *add_mapping(void *context, const struct proc_mapping *mapping)
{
    struct search *search = context;
    struct mapping_record record = {.start = mapping->start,
                                    .size = mapping->end - mapping->start,
                                    .device = mapping->device,
                                    .inode = mapping->inode,
                                    .path = mapping->path};
    AUTO_ELF_FILE struct elf_file *file = NULL;
    TRY(mapped_file_open(&(struct file_request){.pid = (uint32_t)search->pid, .mapping = &record},
                         &file));
    if (!file)
        return NULL;
    uint32_t path;
    TRY(strings_intern(&search->paths, mapping->path, &path));
    TRY(vec_push(
        &search->codes,
        (struct mapped_code){.path = strings_get(&search->paths, path),
                             .start = mapping->start,
                             .end = mapping->end,
                             .bias = mapping->start -
                                     elf_file_address_of(file, mapping->offset, record.size),
                             .file = file}));
    file = NULL;
    return NULL;
}

static struct error *add_program(struct search *search, const char *path)
{
    AUTO_ELF_FILE struct elf_file *file = NULL;
    TRY(elf_file_from_path(path, &file));
    if (file)
        TRY(vec_push(&search->codes,
                     (struct mapped_code){.path = path, .end = UINT64_MAX, .file = file}));
    file = NULL;
    return NULL;
}

static struct error *open_debug_file(struct mapped_code *code)
{
    bool is_neighbour;
    struct file_search where = {.path = code->path, .identity = elf_file_identity(code->file)};
    return code->debug_file ? NULL
                            : find_debug_file(&where, code->file, &code->debug_file, &is_neighbour);
}

static struct error *add_candidates(struct search *search, const struct mapped_code *code,
                                    const struct elf_file *file)
{
    AUTO_VEC function_entries entries = {0};
    TRY(elf_file_find_entries(file, search->name, &entries));
    vec_for_each (entry, &entries) {
        uint64_t address = entry->address + code->bias;
        bool is_there = !search->place || strcmp(search->place, base_name(code->path)) == 0 ||
                        strcmp(search->place, base_name(entry->file)) == 0;
        if (is_there && address >= code->start && address < code->end)
            TRY(vec_push(&search->candidates, (struct candidate){*entry, code}));
    }
    return NULL;
}

/* Debug files come last: that of the loader has private namesakes of much of the C library. */
static struct error *gather(struct search *search)
{
    vec_for_each (code, &search->codes)
        TRY(add_candidates(search, code, code->file));
    bool any = search->candidates.len;
    vec_for_each (code, &search->codes) {
        if (!any)
            TRY(open_debug_file(code));
        if (code->debug_file)
            TRY(add_candidates(search, code, code->debug_file));
    }
    enum name_fit best = FITS_NOT;
    size_t kept = 0;
    vec_for_each (candidate, &search->candidates)
        best = MAX(best, candidate->entry.fit);
    vec_for_each (candidate, &search->candidates) {
        if (candidate->entry.fit == best)
            search->candidates.at[kept++] = *candidate;
    }
    search->candidates.len = kept;
    return NULL;
}

static struct error *refuse_unknown(const struct search *search)
{
    CLEANUP(strings_deinit) struct strings names = {0};
    vec_for_each (code, &search->codes)
        TRY(elf_file_list_functions(code->debug_file ? code->debug_file : code->file, &names));
    struct nearest nearest = {.wanted = search->name};
    bool is_qualified = strchr(search->name, ':');
    vec_for_each (name, &names.texts)
        nearest_offer(&nearest,
                      !is_qualified && strrchr(*name, ':') ? strrchr(*name, ':') + 1 : *name);
    AUTO_BUFFER struct buffer list = {0};
    struct error *error = error_new(ERROR_USAGE, "no function has that name in %s",
                                    search->place ? search->place : "the program or its libraries");
    if (nearest_list(&nearest, &list))
        error = error_advise(error, "The nearest names are: %s.", buffer_text(&list));
    return error_advise(
        error, "One that is inlined everywhere has no calls, and one in a stripped file needs its "
               "debug file. For a library that is loaded later, attach with -p.");
}

static struct error *refuse_with_candidates(const struct search *search, const char *reason)
{
    enum { MOST_NAMED = 12 };
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < MIN(search->candidates.len, MOST_NAMED); i++) {
        const struct candidate *candidate = &search->candidates.at[i];
        const struct function_entry *entry = &candidate->entry;
        buffer_printf(&list, "\n  calls:%.*s@%s", (int)strcspn(entry->name, "@"), entry->name,
                      base_name(*entry->file ? entry->file : candidate->code->path));
        if (name_is_mangled(entry->name)) {
            buffer_add_text(&list, "  for ");
            demangle(entry->name, NAME_FULL, &list);
        }
    }
    return error_new(ERROR_USAGE, "%s; choose among these:%s%s", reason, buffer_text(&list),
                     search->candidates.len > MOST_NAMED ? "\n  …" : "");
}

static bool is_clone(const struct function_entry *entry)
{
    return entry->name[name_stem_length(entry->name)] == '.';
}

static bool is_clone_of(const struct candidate *clone, const struct candidate *original)
{
    size_t length = name_stem_length(original->entry.name);
    return is_clone(&clone->entry) && clone->code == original->code &&
           name_stem_length(clone->entry.name) == length &&
           strncmp(clone->entry.name, original->entry.name, length) == 0 &&
           (!*original->entry.file || strcmp(clone->entry.file, original->entry.file) == 0);
}

/* A function's clones are not rivals for its name, but they are calls that escape. NULL if there
 * are rivals. */
static const struct candidate *choose(const struct search *search)
{
    const struct candidate *chosen = search->candidates.at;
    vec_for_each (candidate, &search->candidates)
        chosen = is_clone(&chosen->entry) && !is_clone(&candidate->entry) ? candidate : chosen;
    vec_for_each (candidate, &search->candidates) {
        if (candidate != chosen && (is_clone(&chosen->entry) || !is_clone_of(candidate, chosen)))
            return NULL;
    }
    return chosen;
}

static struct error *check_entry(const struct candidate *chosen)
{
    const struct function_entry *entry = &chosen->entry;
    if (entry->is_chosen_at_load)
        return error_new(
            ERROR_USAGE,
            "it is one of several versions, chosen for this CPU as the program loads\n"
            "Count the version that `prof report` shows; strlen's may be __strlen_avx2.");
    const uint8_t *code = elf_file_bytes(chosen->code->file, entry->address, entry->size);
    if (code && jumps_to_own_start(code, entry->size))
        return error_new(ERROR_USAGE,
                         "it begins with a loop, so each turn would count as a call\n"
                         "Count its caller, or build it with -fpatchable-function-entry=1.");
    return NULL;
}

static struct error *warn_of_escapes(struct search *search, const struct candidate *chosen,
                                     struct warnings *warnings)
{
    vec_for_each (clone, &search->candidates) {
        if (clone != chosen && !strstr(clone->entry.name, ".part."))
            TRY(warnings_add(warnings, WARNING_EVENT_CHANGED,
                             "some calls of %s go to a copy that the compiler has specialised; "
                             "calls:%s counts those",
                             search->name, clone->entry.name));
    }
    struct mapped_code *code = &search->codes.at[chosen->code - search->codes.at];
    enum inlining inlining;
    TRY(open_debug_file(code));
    TRY(find_inlined_copies(code->debug_file ? code->debug_file : code->file, chosen->entry.address,
                            &inlining));
    if (inlining == INLINING_NONE)
        return NULL;
    return warnings_add(warnings, WARNING_EVENT_CHANGED,
                        inlining == INLINING_SOME
                            ? "%s is also inlined into callers, and those copies escape the count"
                            : "any copies of %s that are inlined into callers escape the count",
                        search->name);
}

struct error *function_search(pid_t pid, const char *program, const char *wanted,
                              struct warnings *warnings, struct found_function *found)
{
    const char *at = strchr(wanted, '@');
    CLEANUP(search_deinit)
    struct search search = {
        .pid = pid, .name = strndup(wanted, strcspn(wanted, "@")), .place = at ? at + 1 : NULL};
    TRY_ALLOC(search.name);
    TRY(pid ? procfs_code_mappings(pid, add_mapping, &search) : add_program(&search, program));
    if (!search.codes.len && !pid)
        return error_new(ERROR_BAD_DATA, "cannot read the functions of %s", program);
    if (!search.codes.len)
        return error_new(
            ERROR_NOT_FOUND,
            "cannot read the program of process %d\nIt has ended, or is another user's.", pid);
    TRY(gather(&search));
    char *types = ends_with(search.name, ")") ? strchr(search.name, '(') : NULL;
    if (!search.candidates.len && types && types > search.name) {
        *types = '\0';
        TRY(gather(&search));
        if (search.candidates.len)
            return refuse_with_candidates(&search, "no function has that name and those types");
    }
    if (!search.candidates.len)
        return refuse_unknown(&search);
    const struct candidate *chosen = choose(&search);
    if (!chosen) {
        AUTO_FREE char *reason = text_format("%zu functions have that name", search.candidates.len);
        TRY_ALLOC(reason);
        return refuse_with_candidates(&search, reason);
    }
    TRY(check_entry(chosen));
    TRY(warn_of_escapes(&search, chosen, warnings));
    *found = (struct found_function){.address = chosen->entry.address + chosen->code->bias};
    if (chosen->entry.fit == FITS_WHOLE || strpbrk(search.name, "(<"))
        return NULL;
    AUTO_BUFFER struct buffer name = {0};
    demangle(chosen->entry.name, NAME_SHORT, &name);
    TRY_ALLOC(found->name = text_format("%s%s", buffer_text(&name), at ? at : ""));
    return buffer_check(&name);
}
