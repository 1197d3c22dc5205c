/* Between prof and the library that makes a command wait. The last two entries of the environment
 * are LD_PRELOAD and PAUSE_VARIABLE=LINE,IMAGE, with the descriptors of a socket to prof and of the
 * library. The library writes PAUSE_REACHED as an int, and goes on when it has read a byte. */
#pragma once

#define PAUSE_VARIABLE "PROF_PAUSE"

enum { PAUSE_REACHED = 0 }; /* a failed exec writes its errno there */
