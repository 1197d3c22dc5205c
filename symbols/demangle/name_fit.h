/* How well a linked name answers to one that a person typed. */
#pragma once

/* From worst to best. */
enum name_fit {
    FITS_NOT,
    FITS_END,   /* it is the end of the short name, after "::" or "." */
    FITS_WHOLE, /* it is the short name or the linked one; a clone has those of its function */
};

/* Types, as in "weigh(int)", choose among overloads and instances. */
enum name_fit name_fit(const char *linked, const char *typed);
