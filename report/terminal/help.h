/* The list of keys, for the browser's help and for the manual pages. */
#pragma once

/* Headings end with a colon. Other lines have keys, at least two spaces, and their meaning. */
extern const char browser_keys[], live_keys[];
