/* Runs a fuzz target on each file of a folder, and on each with one of a few seeded bytes changed.
 */
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

#include <dirent.h>

static void replay(struct buffer *bytes)
{
    enum { VARIANTS = 50 };
    LLVMFuzzerTestOneInput(bytes->at, bytes->len);
    for (size_t i = 1; i <= VARIANTS && bytes->len; i++) {
        uint8_t *byte = &bytes->at[i * 2654435761U % bytes->len], was = *byte;
        *byte ^= (uint8_t)(i * 37);
        LLVMFuzzerTestOneInput(bytes->at, bytes->len);
        *byte = was;
    }
}

int main(int argc, char **argv)
{
    DIR *folder = argc == 2 ? opendir(argv[1]) : NULL;
    if (!folder)
        return 2;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        AUTO_FREE char *path = text_format("%s/%s", argv[1], entry->d_name);
        AUTO_BUFFER struct buffer bytes = {0};
        if (!path || file_read(path, &bytes))
            abort();
        puts(path);
        fflush(stdout);
        replay(&bytes);
        count++;
    }
    closedir(folder);
    return count ? 0 : 1;
}
