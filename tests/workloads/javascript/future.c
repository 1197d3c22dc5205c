/* Exports what tells of a V8, in a version that prof does not know. */
#include "../names/spin.h"

int v8dbg_HeapObjectTag = 1;
int major __asm__("_ZN2v88internal7Version6major_E") = 99;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 1;

int main(void)
{
    while (keep_spinning())
        continue;
    return 0;
}
