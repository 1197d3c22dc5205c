#include "unwind/runtimes/hotspot/scan.h"

enum {
    MOST_BRANCHES = 16,
    MOST_JUMPS = 64,
    REGISTER_INTERPRETER_ENTRY = 2, /* rcx, as an adapter jumps to the interpreter */
};

/* Stubs and C2 unroll long loops that have no safepoint. */
static const unsigned most_instructions[] = {
    [CODE_STUB] = 2000, [CODE_ADAPTER] = 400, [CODE_INTERPRETER] = 32, [CODE_NMETHOD] = 2000};

struct path {
    uint64_t address;
    struct trace trace;
};

struct scan {
    const struct vm *vm;
    const struct code *code;
    uint64_t start;
    struct memory_range window;
    uint8_t bytes[1024];
    struct path pending[MOST_BRANCHES];
    uint64_t jumps[MOST_JUMPS]; /* the targets of those that have been followed */
    size_t pending_count, jump_count, steps;
    struct scan_result result;
};

struct caller_rule rule_for_frame(uint8_t base, int32_t size)
{
    return (struct caller_rule){.ip = {.base = base, .loads = 1, .offsets = {size - 8}},
                                .sp = {.base = base, .offsets = {size}},
                                .fp = {.base = base, .loads = 1, .offsets = {size - 16}}};
}

bool scan_follows_call(const struct vm *vm, uint64_t address)
{
    uint8_t code[7]; /* the longest call, less any prefix */
    if (!memory_read(&vm->memory, address - sizeof(code), code, sizeof(code)))
        return false;
    for (size_t size = host_arch.call_size; size <= sizeof(code); size++) {
        struct traced_instruction last;
        if (arch_trace(NULL, code + sizeof(code) - size, size, address - size, &last) &&
            last.kind == TRACED_CALL && last.next == address)
            return true;
    }
    return false;
}

static bool in_code(const struct scan *scan, uint64_t address)
{
    return address >= scan->code->start && address < scan->code->end;
}

/* Runs the instruction at `address`, and moves that past it. */
static bool advance(struct scan *scan, uint64_t *address, struct trace *trace,
                    struct traced_instruction *instruction)
{
    struct memory_range *window = &scan->window;
    if (!in_code(scan, *address) || scan->steps++ >= most_instructions[scan->code->kind])
        return false;
    uint64_t offset = *address - window->start;
    if (offset >= window->size || window->size - offset < LONGEST_INSTRUCTION) {
        *window = (struct memory_range){.start = *address, .size = sizeof(scan->bytes)};
        window->size = scan->vm->memory.read(scan->vm->memory.context, window, 1, scan->bytes);
        offset = 0;
    }
    if (!arch_trace(trace, scan->bytes + offset, window->size - offset, *address, instruction))
        return false;
    *address = instruction->next;
    return true;
}

static bool conclude(struct scan *scan, enum scan_outcome outcome, struct caller_rule rule)
{
    if (rule.ip.base >= TRACED_REGISTERS || rule.fp.base >= TRACED_REGISTERS)
        return false;
    scan->result.outcome = outcome;
    scan->result.rule = rule;
    return true;
}

static struct caller_rule in_frame(const struct trace *trace, int32_t size)
{
    struct term end = term_plus(trace->registers[TRACED_SP], size);
    return (struct caller_rule){.ip = trace_load(trace, term_plus(end, -8)),
                                .sp = end,
                                .fp = trace_load(trace, term_plus(end, -16))};
}

/* With `size` bytes left on the stack: 8 for the return address, or 0 once it has been popped. */
static struct caller_rule without_frame(const struct trace *trace, int32_t size)
{
    struct caller_rule rule = in_frame(trace, size);
    rule.fp = trace->registers[TRACED_FP];
    return rule;
}

/* At a jump out of the code, or to where a register or memory says. */
static bool conclude_at_jump(struct scan *scan, const struct trace *trace,
                             const struct traced_instruction *jump)
{
    bool by_register = jump->target_register != TRACED_UNKNOWN;
    struct caller_rule rule = without_frame(trace, 8);
    switch (scan->code->kind) {
    case CODE_INTERPRETER:
        /* It returns through a register, and goes to the next bytecode through a table. */
        if (by_register) {
            rule.ip = trace->registers[jump->target_register];
            rule.sp = trace->registers[TRACED_SP];
            /* Since 24, a call that may park a virtual thread is followed by a jump to where the
             * thread's structure says. A return address comes from the stack. */
            if (rule.ip.loads && rule.ip.base != TRACED_SP && rule.ip.base != TRACED_FP)
                return false;
        } else if (rule.sp.base != REGISTER_SENDER_SP) {
            return true;
        }
        break;
    case CODE_ADAPTER:
        if (jump->target_register == REGISTER_INTERPRETER_ENTRY)
            rule.sp = trace->registers[REGISTER_SENDER_SP];
        break;
    case CODE_NMETHOD:
        if (!jump->target && scan->code->scopes.pcs.len)
            return false; /* a switch */
        break;
    case CODE_STUB:
        /* One that passes an exception on pops the return address, and jumps to a handler. */
        if (by_register && trace->last_popped != TRACED_UNKNOWN && trace->last_popped != TRACED_FP)
            rule = without_frame(trace, 0);
        break;
    }
    return conclude(scan, SCAN_CALLER, rule);
}

/* The interpreter's frames hang on fp, so only their making and unmaking need a rule. Returns
 * whether the instruction settles which of the three it is. */
static bool settles_interpreter(struct scan *scan, const struct trace *trace, enum traced_kind kind)
{
    if (kind == TRACED_LINKS) {
        struct caller_rule rule = in_frame(trace, 16);
        rule.sp = trace->registers[REGISTER_SENDER_SP];
        conclude(scan, SCAN_ENTERING, rule);
    }
    return kind == TRACED_LINKS || kind == TRACED_UNLINKS || kind == TRACED_CALL ||
           kind == TRACED_RETURN;
}

static bool is_new_target(struct scan *scan, uint64_t target)
{
    for (size_t i = 0; i < scan->jump_count; i++) {
        if (scan->jumps[i] == target)
            return false;
    }
    if (scan->jump_count == MOST_JUMPS)
        return false;
    scan->jumps[scan->jump_count++] = target;
    return true;
}

static uint32_t scope_at(const struct scan *scan, uint64_t address)
{
    return scopes_at(&scan->code->scopes, address - scan->code->start);
}

/* A null check, a range check or a branch that was never taken leads straight to a call, whose
 * scope is that of the branch. These lie much closer together than the safepoints of the path. */
static bool is_slow_path(struct scan *scan, uint64_t address)
{
    struct traced_instruction instruction = {.kind = TRACED_OTHER};
    for (int i = 0; i < LONGEST_SLOW_PATH && instruction.kind == TRACED_OTHER; i++) {
        if (!advance(scan, &address, NULL, &instruction))
            return false;
    }
    return instruction.kind == TRACED_CALL && scope_at(scan, address);
}

static void note_branch(struct scan *scan, struct path *path, uint64_t target)
{
    if (!in_code(scan, target))
        return;
    if (scan->code->scopes.pcs.len && target > path->address && is_slow_path(scan, target))
        path->address = target;
    else if (scan->pending_count < MOST_BRANCHES && is_new_target(scan, target))
        scan->pending[scan->pending_count++] =
            (struct path){.address = target, .trace = path->trace};
}

/* Goes straight on at each conditional branch but a check. Returns whether the path has settled the
 * matter. */
static bool follow(struct scan *scan, struct path *path)
{
    struct trace *trace = &path->trace;
    for (struct traced_instruction last; advance(scan, &path->address, trace, &last);) {
        if (scan->code->kind == CODE_INTERPRETER && settles_interpreter(scan, trace, last.kind))
            return true;
        if (last.kind == TRACED_RETURN)
            return conclude(scan, SCAN_CALLER, without_frame(trace, 8));
        if (last.kind == TRACED_TRAP)
            return false;
        uint32_t scope = scope_at(scan, path->address);
        if (!scan->result.scope)
            scan->result.scope = scope;
        if (scope && last.kind == TRACED_CALL)
            return conclude(scan, SCAN_CALLER, in_frame(trace, scan->code->frame_size));
        scan->result.may_loop |=
            !scan->result.scope && in_code(scan, last.target) && last.target <= scan->start;
        if (last.kind == TRACED_BRANCH)
            note_branch(scan, path, last.target);
        if (last.kind != TRACED_JUMP)
            continue;
        if (!in_code(scan, last.target))
            return conclude_at_jump(scan, trace, &last);
        if (!is_new_target(scan, last.target))
            return false;
        path->address = last.target;
    }
    return false;
}

struct scan_result scan_code(const struct vm *vm, const struct code *code, uint64_t address)
{
    struct scan scan = {.vm = vm, .code = code, .start = address};
    struct path path = {.address = address};
    trace_init(&path.trace);
    while (!follow(&scan, &path) && scan.pending_count)
        path = scan.pending[--scan.pending_count];
    /* A nested loop's safepoint is on the outer loop's way back, and the way on leads past it. */
    struct scan_result result = scan.result;
    while (!scan.result.scope && code->scopes.pcs.len && scan.pending_count) {
        path = scan.pending[--scan.pending_count];
        follow(&scan, &path);
    }
    result.scope = scan.result.scope;
    result.may_loop = scan.result.may_loop;
    return result;
}
