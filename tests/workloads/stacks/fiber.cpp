/* Works in a fiber of Boost.Context, whose outermost return address is planted by hand. */
#include <boost/context/fiber.hpp>

extern "C" __attribute__((noinline)) void spin(long turns)
{
    while (turns--)
        __asm__ volatile("");
}

int main()
{
    boost::context::fiber worker([](boost::context::fiber &&caller) {
        spin(200000000);
        return std::move(caller);
    });
    worker = std::move(worker).resume();
}
