/* What the fuzz targets share. An error is a fine answer to any input; a crash or a hang is not. */
#pragma once

#include "base/file.h"
#include "profile/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file that holds the bytes, at its start. */
int fuzz_file(const uint8_t *data, size_t size);

typedef struct error *fuzz_reader(struct input *input, struct profile *profile,
                                  const struct sample_sink *sink);

/* Reads the bytes, and then does with the profile what the commands do. */
void fuzz_read_and_report(fuzz_reader *read, const uint8_t *data, size_t size);
