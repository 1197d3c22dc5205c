#include "analysis/disassembly/disassemble.h"
#include "tests/support/check.h"

#include <elf.h>

static void check(unsigned machine, const char *bytes, size_t size, struct decoded expected)
{
    struct disassembler *disassembler = NULL;
    struct decoded decoded;
    assert_ok(disassembler_create(machine, false, &disassembler));
    disassemble(disassembler, (const uint8_t *)bytes, size, 0x1000, &decoded);
    disassembler_destroy(disassembler);
    assert_string_equal(decoded.text, expected.text);
    assert_int_equal(decoded.size, expected.size);
    assert_int_equal(decoded.target, expected.target);
}

static void x86_64(void **state)
{
    check(EM_X86_64, "\x48\x83\xef\x01\x90", 5, (struct decoded){4, 0, "sub $0x1,%rdi"});
    check(EM_X86_64, "\xe8\xf6\xff\xff\xff", 5, (struct decoded){5, 0xffb, "call 0xffb"});
    check(EM_X86_64, "\x62\xf1\x7c\x48\x58\xc1", 6,
          (struct decoded){6, 0, "vaddps %zmm1,%zmm0,%zmm0"});
    check(EM_X86_64, "\xe8\xf6", 2, (struct decoded){1, 0, "(unknown)"});
}

/* Each text is what objdump prints for those bytes. */
static void x86_64_as_objdump_spells_it(void **state)
{
#define SPELT(bytes, text)                                                                         \
    check(EM_X86_64, bytes, sizeof(bytes) - 1, (struct decoded){sizeof(bytes) - 1, 0, text})
    SPELT("\x0f\xb6\x07", "movzbl (%rdi),%eax");
    SPELT("\x48\x63\xc7", "movslq %edi,%rax");
    SPELT("\x0f\x1f\x44\x00\x00", "nopl 0x0(%rax,%rax,1)");
    SPELT("\x8b\x07", "mov (%rdi),%eax");
    SPELT("\x83\x3f\xff", "cmpl $0xffffffff,(%rdi)");
    SPELT("\x48\x98", "cltq");
    SPELT("\x0f\x94\xc0", "sete %al");
    SPELT("\xff\x50\x08", "call *0x8(%rax)");
    SPELT("\xf0\x0f\xb1\x17", "lock cmpxchg %edx,(%rdi)");
    SPELT("\xf2\x0f\xc2\xc1\x01", "cmpltsd %xmm1,%xmm0");
    SPELT("\xde\xe9", "fsubrp %st,%st(1)");
    SPELT("\x62\xf1\x7f\xc9\x6f\x07", "vmovdqu8 (%rdi),%zmm0{%k1}{z}");
}

static void arm64(void **state)
{
    check(EM_AARCH64, "\x00\x04\x00\xd1", 4, (struct decoded){4, 0, "sub x0, x0, #1"});
    check(EM_AARCH64, "\x04\x00\x00\x94", 4, (struct decoded){4, 0x1010, "bl #0x1010"});
    check(EM_AARCH64, "\xff\xff\xff\xff", 4, (struct decoded){4, 0, "(unknown)"});
    check(EM_AARCH64, "\x00\x04", 2, (struct decoded){2, 0, "(unknown)"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(x86_64),
                                       cmocka_unit_test(x86_64_as_objdump_spells_it),
                                       cmocka_unit_test(arm64)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
