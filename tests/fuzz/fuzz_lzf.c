/* LZF stays inside both buffers, and its result does not depend on spare room. */
#include "fuzz.h"

#include "store/foreign.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    enum { ROOM = 2048 };
    uint8_t roomy[ROOM];
    size_t length = lzf_expand(bytes, size, roomy, ROOM);
    REQUIRE(length <= ROOM);
    if (length == 0)
        return 0;
    uint8_t *tight = malloc(length);
    REQUIRE(tight && lzf_expand(bytes, size, tight, length) == length);
    REQUIRE(memcmp(tight, roomy, length) == 0 && lzf_expand(bytes, size, tight, length - 1) == 0);
    free(tight);
    return 0;
}
