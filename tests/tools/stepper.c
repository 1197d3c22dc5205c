/* stepper [--all] PROGRAM: single-steps a program, keeps its true stack by watching calls and
 * returns, and compares both of the unwinder's paths with that at every instruction. It steps
 * between the program's two SIGUSR2s, or with --all from exec to exit, and prints totals as JSON.
 * Each frame that is restored for a tail call must be of code that has run under that very call.
 */
#include "base/procfs.h"
#include "record/live/process_memory.h"
#include "unwind/tail_calls/exits.h"
#include "unwind/tail_calls/tail_calls.h"
#include "unwind/walk.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

struct caller {
    uint64_t ip, sp;    /* where it goes on */
    size_t first_visit; /* of those that its call has led to */
};

/* A stay in one function, from a call or a jump to the next jump out of it. */
struct visit {
    const struct unwind_module *module;
    struct code_range function;
    uint64_t left_at; /* the last instruction so far */
};

struct stepper {
    pid_t pid;
    VEC(struct unwind_module *) modules;
    address_space space;
    struct registers now;
    VEC(struct caller) callers;
    VEC(struct visit) visits;
    struct tail_calls tail_calls;
    uint64_t restored, unrun;
    size_t unseen; /* callers from before the first step */
    struct walker fast, libunwind;
    struct unwound found, reference;
    uint64_t steps, wrong, cut, inferred, compared, differing;
    uint8_t copy[16 * KIB];
};

static size_t read_target(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct stepper *stepper = context;
    struct memory_reader memory = process_memory((uint32_t)stepper->pid);
    return memory.read(memory.context, &(struct memory_range){.start = address, .size = size}, 1,
                       bytes);
}

static uint64_t word_of(struct stepper *stepper, uint64_t address)
{
    uint64_t word = 0;
    read_target(stepper, address, &word, sizeof(word));
    return word;
}

static void read_registers(struct stepper *stepper)
{
    uint64_t words[64] = {0};
    ptrace(PTRACE_GETREGSET, stepper->pid, NT_PRSTATUS, &(struct iovec){words, sizeof(words)});
    static const uint8_t on_x86[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16};
    for (unsigned i = 0; i < host_arch.register_count; i++)
        stepper->now.at[i] = words[host_arch.machine == EM_X86_64 ? on_x86[i] : i];
}

static struct error *add_mapping(void *context, const struct proc_mapping *mapped)
{
    struct stepper *stepper = context;
    if (!*mapped->path || address_space_find(&stepper->space, mapped->start))
        return NULL;
    TRY(vec_push(&stepper->modules, calloc(1, sizeof(struct unwind_module))));
    struct mapping mapping = {mapped->start, mapped->end, .module = *vec_last(&stepper->modules)};
    TRY_ALLOC(mapping.module);
    struct elf_file **file = &mapping.module->file;
    TRY(strcmp(mapped->path, "[vdso]") == 0 ? elf_file_from_vdso(file)
                                            : elf_file_from_path(mapped->path, file));
    if (*file)
        mapping.bias =
            mapped->start - elf_file_address_of(*file, mapped->offset, mapped->end - mapped->start);
    return address_space_map(&stepper->space, &mapping);
}

static bool is_at(const struct stepper *stepper, const struct unwound_frame *frame, uint64_t ip)
{
    const struct mapping *mapping = address_space_find(&stepper->space, ip);
    return mapping && mapping->module == frame->module && ip - mapping->bias - frame->address <= 1;
}

static bool is_true(const struct stepper *stepper)
{
    const struct unwound *found = &stepper->found;
    size_t known = stepper->callers.len;
    for (size_t i = 1; i < found->frames.len && i <= known; i++) {
        if (!is_at(stepper, &found->frames.at[i], stepper->callers.at[known - i].ip))
            return false;
    }
    return stack_end_is_cut(found->end) || found->frames.len == 1 + known + stepper->unseen;
}

/* libunwind has nothing to say where it finds no table, or a wrong one. */
static bool agree(const struct unwound *a, const struct unwound *b)
{
    if (stack_end_is_cut(b->end))
        return true;
    for (size_t i = 0; i < MIN(a->frames.len, b->frames.len); i++) {
        if (a->frames.at[i].address != b->frames.at[i].address)
            return false;
    }
    return a->frames.len == b->frames.len;
}

static void complain(const struct stepper *stepper, const char *what, const struct unwound *stack)
{
    if (stepper->wrong + stepper->cut + stepper->differing + stepper->unrun > 12)
        return;
    fprintf(stderr, "%s (end %d, %zu true callers):", what, stack->end,
            stepper->callers.len + stepper->unseen);
    vec_for_each (frame, &stack->frames)
        fprintf(stderr, " %" PRIx64 "%s", frame->address,
                frame->provenance != FRAME_SEEN ? "?" : "");
    fputc('\n', stderr);
}

static struct error *note_visit(struct stepper *stepper)
{
    const struct unwound_frame *leaf = stepper->found.frames.at;
    struct visit visit = {.module = leaf->module, .left_at = leaf->address};
    TRY(exits_prepare(leaf->module));
    if (!stepper->callers.len || !leaf->module->exits ||
        !function_bounds_find(&leaf->module->exits->bounds, leaf->address, &visit.function))
        return NULL;
    if (stepper->visits.len > vec_last(&stepper->callers)->first_visit &&
        vec_last(&stepper->visits)->module == visit.module &&
        vec_last(&stepper->visits)->function.start == visit.function.start)
        stepper->visits.len--;
    return vec_push(&stepper->visits, visit);
}

/* Whether the visit was left by the jump that the frame names, if it names one. */
static bool is_visit_of(const struct visit *visit, const struct unwound_frame *frame)
{
    enum { LONGEST_JUMP = 8 };
    return visit->module == frame->module && (frame->address == visit->function.start ||
                                              frame->address - visit->left_at < LONGEST_JUMP);
}

/* Only the innermost pair is new. The last visit is to the leaf, and must not be restored. */
static struct error *check_tail_calls(struct stepper *stepper)
{
    const struct unwound *found = &stepper->found;
    struct restored_frames restored;
    if (found->frames.len < 2 || !stepper->callers.len)
        return NULL;
    TRY(tail_calls_between(&stepper->tail_calls, &stepper->space, &found->frames.at[1],
                           &found->frames.at[0], &restored));
    size_t matched = 0;
    for (size_t i = vec_last(&stepper->callers)->first_visit; i < stepper->visits.len; i++) {
        const struct visit *visit = &stepper->visits.at[i];
        bool is_leaf = i + 1 == stepper->visits.len && visit->left_at == found->frames.at->address;
        matched +=
            matched < restored.count && !is_leaf && is_visit_of(visit, &restored.at[matched]);
    }
    stepper->restored += restored.count;
    stepper->unrun += restored.count - matched;
    if (matched < restored.count)
        complain(stepper, "a restored frame did not run", found);
    return NULL;
}

static struct error *check(struct stepper *stepper)
{
    if (!address_space_find(&stepper->space, stepper->now.at[host_arch.ip]))
        TRY(procfs_code_mappings(stepper->pid, add_mapping, stepper));
    struct memory_reader memory = process_memory((uint32_t)stepper->pid);
    CLEANUP(snapshot_deinit) struct snapshot snapshot = {.source = &memory};
    size_t size =
        read_target(stepper, stepper->now.at[host_arch.sp], stepper->copy, sizeof(stepper->copy));
    struct user_state state = {&stepper->space, stepper->now, stepper->copy, size, &snapshot};
    struct unwound *found = &stepper->found, *reference = &stepper->reference;
    found->frames.len = reference->frames.len = 0;
    TRY(walk_stack(&stepper->fast, &state, found));
    /* arm64 is tested under emulation, where libunwind is too slow for every step. */
    reference->end = STACK_CUT;
    if (host_arch.machine == EM_X86_64 || stepper->steps % 16 == 0)
        TRY(walk_stack(&stepper->libunwind, &state, reference));
    if (!stepper->steps++)
        stepper->unseen = found->frames.len - 1;

    stepper->inferred += found->end == STACK_INFERRED;
    stepper->compared += !stack_end_is_cut(reference->end);
    if (!is_true(stepper)) {
        stepper->wrong++;
        complain(stepper, "wrong", found);
    } else if (stack_end_is_cut(found->end)) {
        stepper->cut++;
        complain(stepper, "cut", found);
    } else if (!agree(found, reference)) {
        stepper->differing++;
        complain(stepper, "libunwind differs", reference);
    }
    if (!found->frames.len)
        return NULL;
    TRY(note_visit(stepper));
    return is_true(stepper) ? check_tail_calls(stepper) : NULL;
}

static struct error *track(struct stepper *stepper, const struct registers *before, bool signalled)
{
    const uint64_t *now = stepper->now.at;
    uint64_t ip = now[host_arch.ip], sp = now[host_arch.sp], from = before->at[host_arch.ip];
    bool pushes = host_arch.lr == NO_REGISTER;
    struct caller caller = {pushes ? word_of(stepper, sp) : now[host_arch.lr], sp + 8 * pushes,
                            stepper->visits.len};
    if (signalled) {
        TRY(vec_push(&stepper->callers,
                     (struct caller){from, before->at[host_arch.sp], stepper->visits.len}));
        return vec_push(&stepper->callers, caller);
    }
    const struct caller *last = stepper->callers.len ? vec_last(&stepper->callers) : NULL;
    if (last && last->ip == ip && last->sp == sp) {
        stepper->visits.len = last->first_visit;
        stepper->callers.len--;
        return NULL;
    }
    bool called = pushes ? caller.sp == before->at[host_arch.sp] && caller.ip - from - 1 < 15
                         : caller.ip == from + 4;
    return called && ip != caller.ip ? vec_push(&stepper->callers, caller) : NULL;
}

/* The signal that stopped the program, or 0 once it has ended. */
static int resume(const struct stepper *stepper, int request, int signal)
{
    int status;
    ptrace(request, stepper->pid, 0, (long)signal);
    return waitpid(stepper->pid, &status, 0) > 0 && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

/* Notices a return to a caller from before the first step. */
static void return_from_unseen(struct stepper *stepper, size_t depth_before)
{
    const struct unwound *last = &stepper->found;
    if (!depth_before && stepper->unseen && last->frames.len > 1 &&
        is_at(stepper, &last->frames.at[1], stepper->now.at[host_arch.ip]))
        stepper->unseen--;
}

static struct error *run(struct stepper *stepper, bool all)
{
    if (!all && resume(stepper, PTRACE_CONT, 0) != SIGUSR2)
        return error_new(ERROR_FAILED, "the program raised no SIGUSR2");
    read_registers(stepper);
    for (int signal = 0;;) {
        TRY(check(stepper));
        struct registers before = stepper->now;
        size_t depth = stepper->callers.len;
        int stop = resume(stepper, PTRACE_SINGLESTEP, signal);
        if (!stop || (stop == SIGUSR2 && !all))
            return NULL;
        read_registers(stepper);
        TRY(track(stepper, &before, signal != 0));
        return_from_unseen(stepper, depth);
        signal = stop == SIGTRAP || stop == SIGUSR2 ? 0 : stop;
    }
}

int main(int argc, char **argv)
{
    static struct stepper stepper = {.libunwind.only_libunwind = true};
    bool all = argc > 1 && strcmp(argv[1], "--all") == 0;
    if (argc < 2 + all)
        return 2;
    stepper.pid = fork();
    if (!stepper.pid) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execv(argv[1 + all], argv + 1 + all);
        _exit(127);
    }
    waitpid(stepper.pid, NULL, 0);
    ptrace(PTRACE_SETOPTIONS, stepper.pid, 0, PTRACE_O_EXITKILL);
    struct error *error = run(&stepper, all);
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    printf("{\"steps\": %" PRIu64 ", \"wrong\": %" PRIu64 ", \"cut\": %" PRIu64
           ", \"inferred\": %" PRIu64 ", \"compared\": %" PRIu64 ", \"differing\": %" PRIu64
           ", \"restored\": %" PRIu64 ", \"unrun\": %" PRIu64 "}\n",
           stepper.steps, stepper.wrong, stepper.cut, stepper.inferred, stepper.compared,
           stepper.differing, stepper.restored, stepper.unrun);
    return 0;
}
