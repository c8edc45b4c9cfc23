/* A data set: this rank's share of the rows, a contiguous run in input order. */
#pragma once

#include "base/monitor.h"
#include "comm/comm.h"
#include "matrix/matrix.h"
#include "options/options.h"
#include "store/store.h"

/* How input columns become features. A model keeps it to read new data the same way. */
typedef struct {
    Pool pool;
    int32_t features;
    char **feature_names; /* NULL: features go by number, from index_base */
    int index_base;
    int32_t *feature_column; /* NULL, or for each feature its input column, which levels share */
} Schema;

bool schema_copy(Schema *copy, const Schema *schema, pf_error *error);
void schema_save(const Schema *schema, Store *store);
void schema_load(Schema *schema, Store *store, pf_error *error);
void schema_free(Schema *schema);
/* A feature's name, or its number written into `buffer`. */
const char *schema_feature_name(const Schema *schema, int32_t feature, char buffer[16]);

/* Arrays have one value a local row, and are NULL where the data has no such column. */
struct pf_data {
    Pool pool;
    Schema schema;
    Matrix matrix;
    int64_t first_row, total_rows, total_entries;

    double *target; /* rows × target_width */
    int target_width;
    char **target_names; /* target_width of them, or NULL */
    /* A text target's distinct values, sorted and the same on every rank; `target` then holds
     * positions in this list. NULL for a numeric target. */
    char **labels;
    int label_count;

    double *weights, *trials;
    double *offset; /* with the log of any exposure added */
    double *folds;  /* equal numbers mark a fold */
};

/* Collective. `schema` is NULL to learn one, or a model's. A stop request gives PF_STOPPED. */
pf_data *data_read(const char *const *paths, int path_count, const pf_options *options,
                   const Schema *schema, Comm *comm, Monitor *monitor, pf_error *error);
void data_destroy(pf_data *data);

/* Where a local row came from, for a message: "train.csv, line 17". */
const char *data_locate(const pf_data *data, int64_t row, char *buffer, size_t size);

/* Collective. A hash of every value, the same for any ranks and threads. The readers compute it
 * while the rows are in cache; for rows that a caller lent it costs one pass. */
uint64_t data_fingerprint(const pf_data *data, Comm *comm);
