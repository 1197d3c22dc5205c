/* For a build without unwind tables: `leaf` needs no frame, and all its paths go through a table.
 */
static volatile unsigned value;

__attribute__((noipa)) static void leaf(unsigned x, unsigned k)
{
    x = x / (k | 3);
    x = x * x / (k | 5);
    switch (k & 7) {
    case 0:
        value = x;
        break;
    case 1:
        value += x;
        break;
    case 2:
        value ^= x;
        break;
    case 3:
        value -= x;
        break;
    case 4:
        value |= x;
        break;
    case 5:
        value &= x;
        break;
    case 6:
        value *= x;
        break;
    case 7:
        value = ~x;
        break;
    default:
        __builtin_unreachable();
    }
}

__attribute__((noipa)) static void middle(void)
{
    for (unsigned i = 0; i < 40000000; i++)
        leaf(~i, i);
    value++;
}

int main(void)
{
    middle();
    value++;
}
