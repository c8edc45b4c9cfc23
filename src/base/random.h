/* Counter-based random numbers: a draw depends on its seed, stream and position alone, so results
 * never depend on ranks or threads. Use the global row as the position. */
#pragma once

#include <Random123/philox.h>
#include <stdint.h>

typedef struct {
    uint64_t first, second;
} RandomBits;

static inline RandomBits random_bits(uint64_t seed, uint64_t stream, uint64_t position) {
    philox2x64_ctr_t counter = {{position, stream}};
    philox2x64_ctr_t bits = philox2x64(counter, (philox2x64_key_t){{seed}});
    return (RandomBits){bits.v[0], bits.v[1]};
}

/* In (0, 1). */
static inline double uniform_from_bits(uint64_t bits) {
    return ((double)(bits >> 12) + 0.5) * 0x1p-52;
}

static inline double random_uniform(uint64_t seed, uint64_t stream, uint64_t position) {
    return uniform_from_bits(random_bits(seed, stream, position).first);
}
