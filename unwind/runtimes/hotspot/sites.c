#include "unwind/runtimes/hotspot/sites.h"

#include "unwind/runtimes/hotspot/owners.h"

enum { MOST_INLINED = 1024, MOST_STUBS = 4096 };

/* The routines that share a blob, such as jbyte_arraycopy, are in a list of StubCodeDescs, newest
 * first. The JVM's tables leave it out, so only a libjvm.so with its symbol table shows it. */
static struct error *read_stubs(struct metadata *metadata)
{
    const struct vm *vm = &metadata->vm;
    struct {
        uint64_t next, group;
        struct stub stub;
    } entry = {.next = vm_read_word(vm, vm->stub_list)};
    metadata->stubs.len = 0;
    while (metadata->stubs.len < MOST_STUBS &&
           memory_read(&vm->memory, entry.next, &entry, sizeof(entry)))
        TRY(vec_push(&metadata->stubs, entry.stub));
    return NULL;
}

static struct error *add_stub_frame(struct metadata *metadata, struct blob *blob, uint64_t address)
{
    if (!blob->sites.len && starts_with(blob->name, "StubRoutines"))
        TRY(read_stubs(metadata));
    char name[sizeof(blob->name)] = "";
    vec_for_each (stub, &metadata->stubs) {
        if (stub->start >= blob->code.start && address >= stub->start && address < stub->end &&
            stub->end <= blob->code.end) {
            vm_read_text(&metadata->vm, stub->name, name, sizeof(name));
            break;
        }
    }
    uint32_t id;
    TRY(strings_intern(&metadata->methods.texts, name[0] ? name : blob->name, &id));
    return vec_push(&blob->frames,
                    (struct interpreted_frame){.name = strings_get(&metadata->methods.texts, id)});
}

/* Adds all of the scope's frames, or none. */
static struct error *add_scope_frames(struct metadata *metadata, struct blob *blob,
                                      struct scope scope, bool with_lines)
{
    size_t first = blob->frames.len;
    uint64_t sampled = metadata->history.sampled;
    for (;; scope = scopes_get(&blob->code.scopes, &metadata->vm, scope.outer)) {
        const struct method *method;
        TRY(methods_find(&metadata->methods, &metadata->vm, &metadata->history, scope.method,
                         MAX(blob->found, sampled), &method));
        if (!method || sampled < method->since || blob->frames.len - first == MOST_INLINED) {
            blob->frames.len = first;
            return NULL;
        }
        uint32_t line = with_lines ? method_line(method, scope.bytecode) : 0;
        TRY(vec_push(&blob->frames, (struct interpreted_frame){
                                        .name = method->name, .file = method->file, .line = line}));
        if (!scope.outer)
            return NULL;
    }
}

/* A method may well have no variables, but seldom have all those around it. */
static bool is_safepoints(const struct scopes *scopes, const struct vm *vm, struct scope scope)
{
    while (!scope.has_values && scope.method && scope.outer)
        scope = scopes_get(scopes, vm, scope.outer);
    return scope.has_values;
}

/* The compiler records no scopes between safepoints unless it is asked to, so an instruction there
 * gets that of its loop, or of the safepoint that follows it. */
static struct error *add_frames_near(struct metadata *metadata, struct blob *blob, uint64_t address,
                                     bool returned_to, const struct scan_result *scanned,
                                     struct site *site)
{
    const struct scopes *scopes = &blob->code.scopes;
    struct scope whole = {.method = blob->method};
    address -= returned_to;
    if (address < blob->prologue_end)
        return add_scope_frames(metadata, blob, whole, true);
    uint32_t next = scopes_after(scopes, address - blob->code.start);
    struct scope scope = scopes_get(scopes, &metadata->vm, next);
    if (next && !is_safepoints(scopes, &metadata->vm, scope))
        return add_scope_frames(metadata, blob, scope, true);
    struct scope owner = {0};
    if (returned_to && scopes->pcs.len)
        TRY(owner_of_call(metadata, blob, address, scanned->scope, &owner));
    else if (scanned->may_loop && scopes->pcs.len)
        TRY(owner_of_loop(metadata, blob, address, scanned->scope, &owner));
    if (!owner.method && !scanned->scope)
        return add_scope_frames(metadata, blob, whole, false);
    site->inlining_guessed = true;
    if (!owner.method)
        owner = scopes_get(scopes, &metadata->vm, scanned->scope);
    return add_scope_frames(metadata, blob, owner, true);
}

static struct error *note_thawing(struct metadata *metadata, struct blob *blob, uint64_t address,
                                  struct site *site)
{
    TRY(add_stub_frame(metadata, blob, address));
    const char *name = vec_last(&blob->frames)->name;
    site->thaws =
        strcmp(name, "Cont thaw return barrier") == 0 || strcmp(name, "cont_returnBarrier") == 0;
    site->may_be_returned_to = site->thaws;
    return NULL;
}

static struct error *work_out(struct metadata *metadata, struct blob *blob, uint64_t address,
                              bool returned_to, struct site *site)
{
    const struct vm *vm = &metadata->vm;
    const struct code *code = &blob->code;
    uint32_t safepoint = returned_to ? scopes_at(&code->scopes, address - code->start) : 0;
    if (safepoint && code->frame_size) {
        site->may_be_returned_to = true;
        site->outcome = SCAN_CALLER;
        site->rule = rule_for_frame(TRACED_SP, code->frame_size);
        return add_scope_frames(metadata, blob, scopes_get(&code->scopes, vm, safepoint), true);
    }
    /* The interpreter pushes the addresses that it wants to return to. */
    site->may_be_returned_to =
        returned_to && (code->kind == CODE_INTERPRETER || scan_follows_call(vm, address));
    if (returned_to && !site->may_be_returned_to)
        return code->kind == CODE_STUB ? note_thawing(metadata, blob, address, site) : NULL;
    struct scan_result scanned = scan_code(vm, code, address);
    site->outcome = scanned.outcome;
    site->rule = scanned.rule;
    if (address >= blob->call_stubs && address < blob->call_stubs_end)
        return vec_push(&blob->frames, (struct interpreted_frame){.name = "static call stub"});
    if (code->kind == CODE_NMETHOD)
        return add_frames_near(metadata, blob, address, returned_to, &scanned, site);
    return code->kind == CODE_INTERPRETER ? NULL
                                          : add_stub_frame(metadata, blob, address - returned_to);
}

struct error *site_at(struct metadata *metadata, struct blob *blob, uint64_t address,
                      bool returned_to, struct site *site)
{
    uint64_t key = address << 1 | returned_to;
    uint32_t id = id_map_get(&blob->site_ids, key);
    if (id != NO_ID) {
        *site = blob->sites.at[id];
        return NULL;
    }
    *site = (struct site){.first_frame = (uint32_t)blob->frames.len};
    TRY(work_out(metadata, blob, address, returned_to, site));
    site->frame_count = (uint32_t)blob->frames.len - site->first_frame;
    if (blob->code.kind == CODE_NMETHOD && !site->frame_count)
        return NULL; /* a later sample may get its names */
    metadata->code.bytes += 2 * (sizeof(*site) + site->frame_count * sizeof(*blob->frames.at));
    TRY(vec_push(&blob->sites, *site));
    return id_map_put(&blob->site_ids, key, (uint32_t)blob->sites.len - 1);
}
