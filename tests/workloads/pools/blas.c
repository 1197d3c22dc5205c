/* All of OpenBLAS's multiplying is on behalf of `caller`. */
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static const int size = 1000;
static double factor[1000 * 1000], product[1000 * 1000];

__attribute__((noinline)) void caller(void)
{
    const double one = 1;
    for (int i = 0; i < 20; i++)
        dgemm_("N", "N", &size, &size, &size, &one, factor, &size, factor, &size, &one, product,
               &size);
}

int main(void)
{
    caller();
}
