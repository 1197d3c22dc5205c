/* Any registers and stack against this program's own C library and vdso. The input is a byte of
 * choices, then 32-bit words: the registers, and the stack, which doubles as the kernel's chain. */
#include "base/cursor.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/walk.h"

#include <dlfcn.h>

enum { LIBC = 0x1000000, VDSO = 0x2000000, GENERATED = 0x3000000, SPAN = 0x400000, WORDS = 512 };
enum { ONLY_LIBUNWIND = 1, WITH_CHAIN = 2, RECORDED = 4, LIVE = 8 };

static size_t read_live(void *context, const struct memory_range *range, size_t count, void *bytes)
{
    const struct memory_bytes *stack = context;
    uint64_t offset = range->start - stack->start;
    if (offset >= stack->size)
        return 0;
    size_t size = MIN(range->size, stack->size - offset);
    memcpy(bytes, stack->at + offset, size);
    return size;
}

static struct error *load(address_space *space)
{
    static struct unwind_module libc, vdso, generated;
    Dl_info found;
    if (dladdr((void *)getppid, &found))
        TRY(elf_file_from_path(found.dli_fname, &libc.file));
    TRY(elf_file_from_vdso(&vdso.file));
    TRY(address_space_map(space, &(struct mapping){LIBC, LIBC + SPAN, LIBC, &libc}));
    TRY(address_space_map(space, &(struct mapping){VDSO, VDSO + SPAN, VDSO, &vdso}));
    return address_space_map(space, &(struct mapping){GENERATED, GENERATED + SPAN, 0, &generated});
}

static struct error *unwind(struct cursor *in, struct walker *walker, struct unwound *out)
{
    static address_space space;

    if (!space.len)
        TRY(load(&space));
    uint8_t choices = cursor_u8(in);
    uint64_t words[WORDS];
    struct user_state state = {&space, .stack = (const uint8_t *)words};
    for (unsigned i = 0; i < host_arch.register_count; i++)
        state.registers.at[i] = (uint64_t)(int32_t)cursor_u32(in);
    size_t count = 0;
    while (count < WORDS && cursor_left(in))
        words[count++] = (uint64_t)(int32_t)cursor_u32(in);

    struct memory_bytes whole = {state.stack, state.registers.at[host_arch.sp], count * 8};
    struct memory_reader reader = {.read = read_live, .context = &whole};
    CLEANUP(snapshot_deinit) struct snapshot snapshot = {.source = &reader};
    state.stack_size = choices & LIVE ? whole.size / 2 : whole.size;
    state.snapshot = choices & LIVE ? &snapshot : NULL;
    if (choices & (WITH_CHAIN | RECORDED))
        state.chain = (struct fp_chain){words, count};
    walker->only_libunwind = choices & ONLY_LIBUNWIND;
    return choices & RECORDED ? walk_recorded_chain(&space, state.chain, out)
                              : walk_stack(walker, &state, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    struct walker walker = {0};
    struct unwound out = {0};
    error_destroy(unwind(&in, &walker, &out));
    if (out.frames.len > MAX_STACK_DEPTH || out.end >= STACK_ROOTS)
        abort();
    walker_deinit(&walker);
    vec_free(&out.frames);
    return 0;
}
