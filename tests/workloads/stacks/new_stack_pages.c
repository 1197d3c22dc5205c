/* Each call of `grows` first touches a page of stack that is not there yet. */
enum { PAGES = 40 };

// NOLINTNEXTLINE(misc-no-recursion): it is what makes the stack grow
__attribute__((noinline)) static int grows(int depth)
{
    volatile char page[4096];
    page[0] = (char)depth;
    return depth ? grows(depth - 1) + page[0] : 0;
}

int main(void)
{
    return grows(PAGES) == 1;
}
