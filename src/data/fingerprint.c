/* A sum of hashes, one for each row and seeded by its number, so any split gives the same sum. */
#include "data/converted.h"
#include "data/origins.h"

#include <string.h>

enum { ROWS_WORTH_A_THREAD = 1024 };

static uint64_t hash_row(const pf_data *data, int64_t row) {
    uint64_t hash = row_hash(&data->matrix, row, (uint64_t)(data->first_row + row));
    for (Role role = 0; role < ROLE_COUNT; role++) {
        Matrix values = role_of_data(data, role);
        if (values.values)
            hash = row_hash(&values, row, hash + role);
    }
    return hash;
}

uint64_t data_fingerprint(const pf_data *data, Comm *comm) {
    if (data->origins && data->origins->has_fingerprint)
        return data->origins->fingerprint;
    uint64_t sum = 0;
    int64_t rows = data->matrix.rows;
#pragma omp parallel for reduction(+ : sum) num_threads(comm->threads) if (rows > ROWS_WORTH_A_THREAD)
    for (int64_t row = 0; row < rows; row++)
        sum += hash_row(data, row);
    int64_t halves[2] = {(int64_t)(sum & UINT32_MAX), (int64_t)(sum >> 32)};
    comm_sum_counts(comm, halves, 2);
    sum = (uint64_t)halves[0] + ((uint64_t)halves[1] << 32) + (uint64_t)data->matrix.columns;
    for (int i = 0; i < data->label_count; i++)
        sum = XXH3_64bits_withSeed(data->labels[i], strlen(data->labels[i]), sum);
    return sum;
}
