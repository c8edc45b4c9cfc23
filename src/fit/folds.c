#include "fit/folds.h"

#include "base/random.h"
#include "base/range.h"
#include "problem/labels.h"

#include <math.h>

enum { MOST_FOLDS = 100000, SHUFFLE_ROUNDS = 6, FOLD_STREAM = 0xF01D };

typedef struct {
    Folds *folds;
    const pf_data *data;
    const Response *response;
    Pool *pool, scratch;
    Comm *comm;
    pf_error *error;
} Dealer;

static double row_weight(const Response *response, int64_t row) {
    return response->weights ? response->weights[row] : 1;
}

/* The number of classes that rows are labelled with; 1 for any other target. */
static int class_strata(const Response *response) {
    return response->classes && response->loss.target_width == 1 ? response->class_count : 1;
}

/* Rows without weight come last, so that they leave no fold short. */
static int stratum(const Response *response, int64_t row) {
    int classes = class_strata(response);
    return row_weight(response, row) == 0 ? classes : classes > 1 ? (int)response->target[row] : 0;
}

/* A random permutation of [0, count): a Feistel network, repeated until it lands in range. */
static int64_t shuffled(int64_t position, int64_t count, uint64_t seed, uint64_t key) {
    int half = 1;
    while (INT64_C(1) << 2 * half < count)
        half++;
    uint64_t mask = (UINT64_C(1) << half) - 1, value = (uint64_t)position;
    do {
        uint64_t left = value >> half, right = value & mask;
        for (uint64_t round = 0; round < SHUFFLE_ROUNDS; round++) {
            uint64_t stream = (key * SHUFFLE_ROUNDS + round) << 16 | FOLD_STREAM;
            uint64_t mixed = left ^ (random_bits(seed, stream, right).first & mask);
            left = right;
            right = mixed;
        }
        value = left << half | right;
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}

static bool ready(Dealer *dealer) {
    bool allocated =
        pool_check(dealer->pool, dealer->error) && pool_check(&dealer->scratch, dealer->error);
    return comm_agree(dealer->comm, dealer->error) && allocated;
}

/* Lines the strata up one after another, each shuffled, and deals that line like cards. */
static bool deal(Dealer *dealer, int64_t count, uint64_t seed) {
    const Response *response = dealer->response;
    Comm *comm = dealer->comm;
    int strata = class_strata(response) + 1;
    int64_t rows = dealer->data->matrix.rows;
    int64_t *next = POOL_NEW(&dealer->scratch, int64_t, strata);
    int64_t *starts = POOL_NEW(&dealer->scratch, int64_t, strata + 1);
    int64_t *ordinal = POOL_NEW(&dealer->scratch, int64_t, rows);
    if (!ready(dealer))
        return false;
    for (int64_t i = 0; i < rows; i++)
        ordinal[i] = next[stratum(response, i)]++;
    const int64_t *sizes = comm_gather_all(comm, next, strata * (int64_t)sizeof *next, NULL,
                                           &dealer->scratch, dealer->error);
    if (failed(dealer->error))
        return false;
    for (int s = 0; s < strata; s++) {
        starts[s + 1] = starts[s];
        for (int rank = 0; rank < comm->size; rank++) {
            if (rank == comm->rank)
                next[s] = starts[s + 1] - starts[s];
            starts[s + 1] += sizes[(int64_t)rank * strata + s];
        }
    }
    int64_t most = min_count(starts[strata - 1], MOST_FOLDS);
    if (count > most)
        return fail(dealer->error,
                    "%lld rows with weight cannot make %lld folds; use --folds %lld "
                    "or fewer",
                    (long long)starts[strata - 1], (long long)count, (long long)most);
#pragma omp parallel for num_threads(comm->threads) if (rows > 1000)
    for (int64_t i = 0; i < rows; i++) {
        int s = stratum(response, i);
        int64_t place =
            shuffled(next[s] + ordinal[i], starts[s + 1] - starts[s], seed, (uint64_t)s);
        dealer->folds->of_row[i] = (int32_t)((starts[s] + place) % count);
    }
    dealer->folds->count = (int)count;
    return true;
}

static bool take_given(Dealer *dealer) {
    const pf_data *data = dealer->data;
    LabelSet set;
    if (!ready(dealer) ||
        !labels_collect(&set, data, data->folds, dealer->response->weights, MOST_FOLDS,
                        &dealer->scratch, dealer->comm, dealer->error))
        return false;
    if (set.count < 2 || set.count > MOST_FOLDS)
        return fail(dealer->error,
                    "the fold column must have from 2 to %d distinct values, but "
                    "has %s; check --fold-column",
                    MOST_FOLDS, set.count < 2 ? "one" : "more");
    for (int64_t i = 0; i < data->matrix.rows; i++)
        dealer->folds->of_row[i] = labels_find(&set, data->folds[i]);
    dealer->folds->count = set.count;
    return true;
}

/* Without a class a fold's fit has no optimum: that class's intercept falls forever. */
static bool check_classes(Dealer *dealer, double *extremes) {
    const Response *response = dealer->response;
    int classes = response->class_count, width = response->loss.target_width;
    double *last = extremes, *minus_first = extremes + classes;
    for (int k = 0; k < 2 * classes; k++)
        extremes[k] = -INFINITY;
    for (int64_t i = 0; i < dealer->data->matrix.rows; i++)
        for (int column = 0; column < width && row_weight(response, i) > 0; column++) {
            double y = response->target[i * width + column];
            int k = width > 1 ? column : (int)y;
            if (width == 1 || y > 0) {
                last[k] = larger(last[k], dealer->folds->of_row[i]);
                minus_first[k] = larger(minus_first[k], -dealer->folds->of_row[i]);
            }
        }
    comm_max(dealer->comm, extremes, 2 * (int64_t)classes);
    for (int k = 0; k < classes; k++)
        if (last[k] == -minus_first[k])
            return fail(dealer->error,
                        "class '%s' occurs only in fold %.0f, so the other folds "
                        "cannot predict it; cross-validation needs each class in two folds: merge "
                        "or remove rare classes, or change the folds",
                        response->classes[k], last[k] + 1);
    return true;
}

static bool check_folds(Dealer *dealer) {
    Folds *folds = dealer->folds;
    folds->weights = POOL_NEW(dealer->pool, double, folds->count);
    double *extremes =
        POOL_NEW(&dealer->scratch, double, 2 * (int64_t)dealer->response->class_count);
    if (!ready(dealer))
        return false;
    for (int64_t i = 0; i < dealer->data->matrix.rows; i++)
        folds->weights[folds->of_row[i]] += row_weight(dealer->response, i);
    comm_sum(dealer->comm, folds->weights, folds->count);
    for (int fold = 0; fold < folds->count; fold++)
        if (folds->weights[fold] == 0)
            return fail(dealer->error, "fold %d of %d has no row with weight; change --fold-column",
                        fold + 1, folds->count);
    return !dealer->response->classes || check_classes(dealer, extremes);
}

bool folds_assign(Folds *folds, const pf_data *data, const Response *response, int64_t count,
                  uint64_t seed, Pool *pool, Comm *comm, pf_error *error) {
    *folds = (Folds){.of_row = POOL_NEW(pool, int32_t, data->matrix.rows)};
    Dealer dealer = {folds, data, response, pool, {0}, comm, error};
    double given = data->folds != NULL; /* a rank without rows may have no array */
    comm_max(comm, &given, 1);
    bool done =
        (given > 0 ? take_given(&dealer) : deal(&dealer, count, seed)) && check_folds(&dealer);
    pool_free(&dealer.scratch);
    return done;
}
