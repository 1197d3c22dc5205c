/* Sampling noise: the margin of a share, and the G-test by which `prof diff` and the colours of a
 * flame graph judge a change. report/flamegraph/web/significance.js is its twin, for selections
 * that are made in the browser. */
#pragma once

/* A part of all samples. */
struct sampled_share {
    double share;   /* 0 to 1 */
    double samples; /* the effective number of them all */
};

/* Half of its 95% interval, in percentage points. */
double significance_margin(struct sampled_share part);
/* G, with the sign of the change. Where nothing changed, it is chi-squared with one degree of
 * freedom. */
double significance_evidence(struct sampled_share then, struct sampled_share now);
/* The value that such a variable exceeds by that chance. */
double significance_threshold(double chance);
