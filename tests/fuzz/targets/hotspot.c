/* Samples of a JVM whose memory is damaged before and between them. The input is a byte for the
 * version, and then commands: a byte that chooses one, and its arguments. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/made_up_jvm.h"

enum command { WRITE_BYTES, WRITE_ADDRESS, SET_REGISTER, SAMPLE, COMMANDS };

static uint64_t address_from(struct cursor *in)
{
    return MADE_UP_JVM_BASE + cursor_u16(in) % (MADE_UP_JVM_SIZE - UINT8_MAX);
}

static struct error *run(struct made_up_jvm *jvm, struct cursor *in)
{
    enum { MOST_SAMPLES = 16 };
    TRY(made_up_jvm_init(jvm, 17 + 4 * (cursor_u8(in) % 3U)));
    struct registers registers = {0};
    registers.at[host_arch.ip] = jvm->compiled_code;
    registers.at[host_arch.sp] = jvm->sp_at_call;
    registers.at[host_arch.fp] = jvm->main_fp;
    for (int samples = 0; cursor_left(in) && samples < MOST_SAMPLES;) {
        enum command command = cursor_u8(in) % COMMANDS;
        uint8_t choice = cursor_u8(in);
        if (command == SAMPLE) {
            AUTO_BUFFER struct buffer frames = {0};
            jvm->readable = !(choice & 4);
            TRY(made_up_jvm_walk(jvm, &registers, choice & 1, choice & 2 ? NS_PER_MS : 0, &frames));
            samples++;
            continue;
        }
        uint64_t address = address_from(in);
        if (command == SET_REGISTER) {
            registers.at[choice % host_arch.register_count] = address;
        } else if (command == WRITE_ADDRESS) {
            made_up_jvm_write(jvm, address & ~UINT64_C(7), &(uint64_t){address_from(in)}, 8);
        } else {
            size_t size = MIN(choice, cursor_left(in));
            made_up_jvm_write(jvm, address, cursor_bytes(in, size), size);
        }
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    struct made_up_jvm jvm;
    error_destroy(run(&jvm, &in));
    made_up_jvm_deinit(&jvm);
    return 0;
}
