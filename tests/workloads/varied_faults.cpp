// Takes page faults where most of prof's libraries have a part in naming and unwinding them: in an
// inlined template, under a signal handler on a realigned stack, and inside libc.
#include <csignal>
#include <cstring>
#include <initializer_list>
#include <sys/mman.h>

namespace
{

constexpr int pages = 8, stride = 64 << 10;
char *memory;
void *(*volatile fill)(void *, int, size_t) = std::memset;

template <int first, int last> inline __attribute__((always_inline)) void touch()
{
    for (int page = first; page < last; page++)
        static_cast<volatile char *>(memory)[page * stride] = 1;
}

__attribute__((noinline)) void realigned(int size)
{
    alignas(64) volatile char fixed[64];
    static_cast<volatile char *>(__builtin_alloca(size))[0] = 0;
    fixed[0] = 0;
    touch<0, pages / 2>();
    for (int page = pages / 2; page < pages; page++)
        fill(memory + page * stride, fixed[0], 1);
}

} // namespace

// Any other fault would make the handler's samples differ from run to run.
__attribute__((noinline)) static void warm_up()
{
    char stack[32 << 10];
    for (size_t size : {size_t{1}, sizeof(stack)})
        fill(stack, 0, size);
}

int main()
{
    warm_up();
    memory = static_cast<char *>(
        mmap(nullptr, size_t{pages} * stride, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::signal(SIGUSR1, realigned);
    return memory == MAP_FAILED || std::raise(SIGUSR1);
}
