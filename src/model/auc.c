#include "model/auc.h"

#include "base/range.h"

#include <math.h>
#include <string.h>

static uint64_t key_of(double score) {
    uint64_t bits;
    score += 0.0; /* −0 becomes 0 */
    memcpy(&bits, &score, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* A radix sort; its even number of rounds ends in `bins`. */
static void sort_bins(RocBin *bins, RocBin *spare, int64_t count) {
    enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        int64_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(bins[i].key >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (int64_t i = 0; i < count; i++)
            spare[starts[(bins[i].key >> shift) % DIGITS]++] = bins[i];
        RocBin *sorted = spare;
        spare = bins;
        bins = sorted;
    }
}

/* Joins sorted bins whose keys differ only in the dropped bits. */
static void join_ties(Roc *roc) {
    int64_t kept = 0;
    for (int64_t i = 0; i < roc->count; i++) {
        RocBin bin = roc->bins[i];
        if (kept > 0 && (bin.key ^ roc->bins[kept - 1].key) >> roc->dropped_bits == 0) {
            roc->bins[kept - 1].positive += bin.positive;
            roc->bins[kept - 1].negative += bin.negative;
        } else {
            roc->bins[kept++] = bin;
        }
    }
    roc->count = kept;
}

static void compact(Roc *roc) {
    sort_bins(roc->bins, roc->spare, roc->count);
    for (join_ties(roc); roc->count > roc->most; join_ties(roc))
        roc->dropped_bits++;
}

static bool reserve(Roc *roc, int64_t capacity, pf_error *error) {
    if (capacity <= roc->capacity)
        return true;
    pool_release(roc->spare);
    roc->spare = POOL_NEW(&roc->pool, RocBin, capacity);
    RocBin *bins = pool_resize(&roc->pool, roc->bins, capacity, sizeof *bins);
    roc->bins = bins ? bins : roc->bins;
    roc->capacity = capacity;
    return pool_check(&roc->pool, error);
}

bool roc_add(Roc *roc, int64_t rows, const double *target, const double *scores,
             const double *weights, pf_error *error) {
    if (!reserve(roc, min_count(2 * roc->most, roc->count + rows), error))
        return false;
    for (int64_t i = 0; i < rows; i++) {
        double weight = weights ? weights[i] : 1;
        if (weight == 0)
            continue;
        if (roc->count == roc->capacity)
            compact(roc);
        roc->bins[roc->count++] =
            (RocBin){key_of(scores[i]), weight * target[i], weight * (1 - target[i])};
    }
    return true;
}

static bool gather(Roc *roc, Comm *comm, pf_error *error) {
    double dropped_bits = roc->dropped_bits;
    comm_max(comm, &dropped_bits, 1);
    roc->dropped_bits = (int)dropped_bits;
    int64_t bytes = roc->count * (int64_t)sizeof(RocBin);
    comm_sum_counts(comm, &roc->count, 1);
    roc->bins = comm_gather_all(comm, roc->bins, bytes, NULL, &roc->pool, error);
    roc->spare = POOL_NEW(&roc->pool, RocBin, roc->count);
    (void)pool_check(&roc->pool, error);
    if (!comm_agree(comm, error))
        return false;
    roc->most = roc->count;
    compact(roc);
    return true;
}

bool roc_area(Roc *roc, Comm *comm, double *area, pf_error *error) {
    compact(roc);
    if (comm->size > 1 && !gather(roc, comm, error))
        return false;
    double positive = 0, negative = 0, pairs = 0;
    for (const RocBin *bin = roc->bins; bin && bin < roc->bins + roc->count; bin++) {
        pairs += bin->positive * (negative + bin->negative / 2);
        positive += bin->positive;
        negative += bin->negative;
    }
    *area = positive > 0 && negative > 0 ? pairs / (positive * negative) : NAN;
    return true;
}
