/* Tells a change of share from sampling noise, by a G-test. `prof diff` and the colours of a flame
 * graph both judge by it. report/flamegraph/web/significance.js is its twin, for selections that
 * are made in the browser. */
#pragma once

/* A part of all samples. */
struct sampled_share {
    double share;   /* 0 to 1 */
    double samples; /* the effective number of them all */
};

/* G, with the sign of the change. Where nothing changed, it is chi-squared with one degree of
 * freedom. */
double significance_evidence(struct sampled_share then, struct sampled_share now);
/* The value that such a variable exceeds by that chance. */
double significance_threshold(double chance);
