/* The two sides of a comparison, and what it can find. */
#pragma once

enum side { SIDE_OLD, SIDE_NEW, SIDES };

/* In the order of the rows. */
enum verdict {
    VERDICT_GREW,
    VERDICT_SHRANK,
    VERDICT_DISPLACED, /* its share moved, but only as far as the others' changes explain */
    VERDICT_NOISE,
    VERDICT_UNTESTED, /* a side does not say how many samples it had, so its noise is unknown */
};
