// Spins in functions and threads whose names are hostile to XML, HTML and terminals.
#include <ctime>
#include <initializer_list>
#include <pthread.h>

template <char C, typename T> struct Box {
    __attribute__((noipa)) long operator<<(const T &turns) const
    {
        for (T turn = 0; turn < turns; turn++)
            __asm__ volatile("");
        return C;
    }
};

__attribute__((noipa)) long operator""_turns(unsigned long long turns)
{
    return (Box<'&', long>() << (long)turns) + 1;
}

static void *spin(void *name)
{
    pthread_setname_np(pthread_self(), static_cast<const char *>(name));
    for (timespec used{}; used.tv_nsec < 100000000 && !used.tv_sec;) {
        1000000_turns;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return nullptr;
}

int main()
{
    for (const char *name :
         {"[pool] 12", "a;b", "two\nlines", "bad\xff", "\033[31m", "</script>]]>"}) {
        pthread_t thread;
        pthread_create(&thread, nullptr, spin, const_cast<char *>(name));
        pthread_join(thread, nullptr);
    }
}
