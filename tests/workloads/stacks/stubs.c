/* Spends its time calling an empty function of plugin.c through the PLT. */
void empty(void);

__attribute__((noipa)) static void caller(void)
{
    for (long i = 0; i < 60000000; i++)
        empty();
}

int main(void)
{
    caller();
    return 0;
}
