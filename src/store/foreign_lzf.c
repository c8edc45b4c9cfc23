/* LZF, which h5py builds in and HDF5 itself lacks. */
#include "store/foreign_private.h"

#include <string.h>

enum { MOST_EXPANSION = 88 /* 3 bytes give at most 264 */ };

/* A control byte below 32 precedes that many literal bytes and one more. Any other holds a length
 * in 3 bits, continued in the next byte if they are 7, and the top of a distance back. */
size_t lzf_expand(const uint8_t *input, size_t input_bytes, uint8_t *output, size_t output_bytes) {
    size_t in = 0, out = 0;
    while (in < input_bytes) {
        size_t control = input[in++], length = control >> 5;
        if (length == 0) {
            length = control + 1;
            if (length > input_bytes - in || length > output_bytes - out)
                return 0;
            memcpy(output + out, input + in, length);
            in += length;
            out += length;
            continue;
        }
        if (input_bytes - in < (length == 7 ? 2U : 1U))
            return 0;
        length += 2 + (length == 7 ? input[in++] : 0U);
        size_t distance = ((control & 31) << 8) + input[in++] + 1;
        if (distance > out || length > output_bytes - out)
            return 0;
        for (; length > 0; length--, out++)
            output[out] = output[out - distance];
    }
    return out;
}

/* The third setting is the size of a chunk. */
static size_t filter(unsigned flags, size_t setting_count, const unsigned settings[], size_t bytes,
                     size_t *room, void **buffer) {
    if (!(flags & H5Z_FLAG_REVERSE))
        return 0;
    size_t wanted = setting_count >= 3 && settings[2] ? settings[2] : bytes * MOST_EXPANSION;
    uint8_t *output = H5allocate_memory(wanted, false);
    size_t length = output ? lzf_expand(*buffer, bytes, output, wanted) : 0;
    if (setting_count >= 3 && length < settings[2])
        length = 0; /* HDF5 would read a whole chunk from the short result */
    (void)H5free_memory(length ? *buffer : output);
    if (length) {
        *buffer = output;
        *room = wanted;
    }
    return length;
}

void foreign_register_lzf(void) {
    static const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, LZF_FILTER, 0, 1, "lzf", NULL, NULL, filter};
    if (H5Zfilter_avail(LZF_FILTER) <= 0)
        (void)H5Zregister(&lzf);
}
