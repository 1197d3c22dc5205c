#include "analysis/significance.h"

#include <math.h>

/* Agresti and Coull's interval, which does not shrink to nothing at 0% and 100%. */
double significance_margin(struct sampled_share part)
{
    const double z = 1.96;
    double padded = part.samples + z * z;
    double share = (part.share * part.samples + z * z / 2) / padded;
    return 100 * z * sqrt(share * (1 - share) / padded);
}

double significance_threshold(double chance)
{
    double low = 0, high = 40;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > chance ? &low : &high) = middle;
    }
    return high * high;
}

static double deviance(double seen, double expected)
{
    return seen > 0 && expected > 0 ? 2 * seen * log(seen / expected) : 0;
}

double significance_evidence(struct sampled_share then, struct sampled_share now)
{
    const double trials[] = {then.samples, now.samples};
    double pooled =
        (then.share * then.samples + now.share * now.samples) / (then.samples + now.samples);
    double excess = (now.share - pooled) * now.samples, g = 0;
    if (!(fabs(excess) > 0.5))
        return 0;
    excess -= copysign(0.5, excess); /* Yates's correction, for shares with few samples */
    for (int side = 0; side < 2; side++) {
        double expected = pooled * trials[side], seen = expected + (side ? excess : -excess);
        g += deviance(seen, expected) + deviance(trials[side] - seen, trials[side] - expected);
    }
    return copysign(g, excess);
}
