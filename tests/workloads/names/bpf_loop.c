/* Loads a BPF program named `counting`, which is attached to nothing, and has the kernel run it.
 * It leaves with status 77 if the kernel refuses. It runs until it is killed. */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    enum { LENGTH = 2000 };
    static struct bpf_insn code[LENGTH] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1}};
    for (int i = 1; i < LENGTH - 1; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
    code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
    static union bpf_attr load = {
        .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = LENGTH, .prog_name = "counting"};
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "MIT";
    long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));

    static char packet[64];
    static union bpf_attr run = {.test = {.data_size_in = sizeof(packet), .repeat = 1000}};
    run.test.prog_fd = (uint32_t)fd;
    run.test.data_in = (uintptr_t)packet;
    if (fd < 0 || syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) != 0)
        return 77;
    if (write(1, "loaded\n", 7) < 0)
        return 1;
    for (;;)
        syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run));
}
