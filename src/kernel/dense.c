/* Dense rows. A tile of 4 × 3 vector sums fills the registers; narrower tiles finish the edges. */
#include "kernel/variant.h"

enum { TILE = 4, TILE_OUTPUTS = 3, TILE_COLUMNS = TILE * LANES, CACHE_LINE = 64 };

SPECIALISED int64_t row_position(const RowBlock *block, int pick) {
    return (block->first + block->picks[pick]) * rows_stride(block->rows);
}

SPECIALISED Vector load_entries(ValueType type, const void *values, const double *shift,
                                int64_t row, int64_t column) {
    Vector x = load_values(type, values, row + column);
    return shift ? x - load(shift + column) : x;
}

SPECIALISED double entry(ValueType type, const Rows *rows, int64_t row, int64_t column) {
    return value_at(type, rows->values, row + column) - (rows->shift ? rows->shift[column] : 0);
}

/* Keeps memory busy while a cached block is worked on: fetches half of what a tile reads. */
SPECIALISED const char *fetch_ahead(ValueType type, const char *ahead) {
    int64_t bytes = TILE_COLUMNS * value_size(type) / 2;
    if (!ahead)
        return NULL;
    for (int64_t line = 0; line < bytes; line += CACHE_LINE)
        __builtin_prefetch(ahead + line, 0, 2);
    return ahead + bytes;
}

SPECIALISED const char *multiply_tile(ValueType type, int height, int outputs,
                                      const RowBlock *block, int pick, const double *coefficients,
                                      double *values, const char *ahead) {
    const Rows *rows = block->rows;
    const int64_t columns = rows->columns, whole = columns - columns % LANES;
    int64_t row[TILE];
    Vector sums[TILE][TILE_OUTPUTS] = {{{0}}};
    for (int r = 0; r < height; r++)
        row[r] = row_position(block, pick + r);
    for (int64_t j = 0; j < whole; j += LANES) {
        if (height == TILE)
            ahead = fetch_ahead(type, ahead);
        for (int r = 0; r < height; r++) {
            Vector x = load_entries(type, rows->values, rows->shift, row[r], j);
            for (int k = 0; k < outputs; k++)
                sums[r][k] += x * load(coefficients + k * columns + j);
        }
    }
    double totals[TILE][TILE_OUTPUTS];
#pragma GCC unroll 4
    for (int r = 0; r < height; r++)
#pragma GCC unroll 3
        for (int k = 0; k < outputs; k++)
            totals[r][k] = sum_lanes(sums[r][k]);
    for (int r = 0; r < height; r++)
        for (int k = 0; k < outputs; k++) {
            for (int64_t j = whole; j < columns; j++)
                totals[r][k] += entry(type, rows, row[r], j) * coefficients[k * columns + j];
            values[(int64_t)block->picks[pick + r] * block->width + k] = totals[r][k];
        }
    return ahead;
}

SPECIALISED void multiply_outputs(ValueType type, int outputs, const RowBlock *block,
                                  const double *coefficients, double *values, const char *ahead) {
    int pick = 0;
    for (; pick + TILE <= block->count; pick += TILE)
        ahead = multiply_tile(type, TILE, outputs, block, pick, coefficients, values, ahead);
    for (; pick < block->count; pick++)
        multiply_tile(type, 1, outputs, block, pick, coefficients, values, NULL);
}

/* How many outputs the next tile takes; two pairs beat three and one. */
static int tile_outputs(int left) {
    return left == TILE_OUTPUTS + 1 ? 2 : left < TILE_OUTPUTS ? left : TILE_OUTPUTS;
}

SPECIALISED void multiply(ValueType type, const RowBlock *block, const double *coefficients,
                          double *values) {
    for (int k = 0, outputs; k < block->width; k += outputs) {
        const double *from = coefficients + (int64_t)k * block->rows->columns;
        const char *ahead = k == 0 ? block->ahead : NULL;
        outputs = tile_outputs(block->width - k);
        if (outputs == 1)
            multiply_outputs(type, 1, block, from, values + k, ahead);
        else if (outputs == 2)
            multiply_outputs(type, 2, block, from, values + k, ahead);
        else
            multiply_outputs(type, TILE_OUTPUTS, block, from, values + k, ahead);
    }
}

void VARIANT(dense_multiply)(const RowBlock *block, const double *coefficients, double *values) {
    if (block->rows->type == VALUE_DOUBLE)
        multiply(VALUE_DOUBLE, block, coefficients, values);
    else if (block->rows->type == VALUE_FLOAT)
        multiply(VALUE_FLOAT, block, coefficients, values);
    else
        multiply(VALUE_BYTE, block, coefficients, values);
}

SPECIALISED const char *accumulate_tile(ValueType type, int vectors, int outputs, bool squared,
                                        const RowBlock *block, int64_t column, const double *values,
                                        double *product, const char *ahead) {
    const Rows *rows = block->rows;
    const int64_t columns = rows->columns;
    Vector sums[TILE][TILE_OUTPUTS];
    for (int64_t v = 0; v < vectors; v++)
        for (int k = 0; k < outputs; k++)
            sums[v][k] = load(product + k * columns + column + v * LANES);
    for (int pick = 0; pick < block->count; pick++) {
        const double *factors = values + (int64_t)block->picks[pick] * block->width;
        int64_t row = row_position(block, pick);
        if (vectors == TILE)
            ahead = fetch_ahead(type, ahead);
        for (int64_t v = 0; v < vectors; v++) {
            Vector x = load_entries(type, rows->values, rows->shift, row, column + v * LANES);
            for (int k = 0; k < outputs; k++)
                sums[v][k] += (squared ? x * x : x) * factors[k];
        }
    }
    for (int64_t v = 0; v < vectors; v++)
        for (int k = 0; k < outputs; k++)
            store(product + k * columns + column + v * LANES, sums[v][k]);
    return ahead;
}

SPECIALISED void accumulate_outputs(ValueType type, int outputs, bool squared,
                                    const RowBlock *block, const double *values, double *product,
                                    const char *ahead) {
    const int64_t columns = block->rows->columns;
    int64_t j = 0;
    for (; j + TILE_COLUMNS <= columns; j += TILE_COLUMNS)
        ahead = accumulate_tile(type, TILE, outputs, squared, block, j, values, product, ahead);
    for (; j + LANES <= columns; j += LANES)
        accumulate_tile(type, 1, outputs, squared, block, j, values, product, NULL);
    for (int pick = 0; j < columns && pick < block->count; pick++)
        for (int64_t rest = j; rest < columns; rest++) {
            const double *factors = values + (int64_t)block->picks[pick] * block->width;
            double x = entry(type, block->rows, row_position(block, pick), rest);
            for (int k = 0; k < outputs; k++)
                product[k * columns + rest] += (squared ? x * x : x) * factors[k];
        }
}

SPECIALISED void accumulate(ValueType type, const RowBlock *block, const double *values,
                            bool squared, double *product) {
    for (int k = 0, outputs; k < block->width; k += outputs) {
        double *to = product + (int64_t)k * block->rows->columns;
        const char *ahead = k == 0 ? block->ahead : NULL;
        outputs = squared ? 1 : tile_outputs(block->width - k);
        if (squared)
            accumulate_outputs(type, 1, true, block, values + k, to, ahead);
        else if (outputs == 1)
            accumulate_outputs(type, 1, false, block, values + k, to, ahead);
        else if (outputs == 2)
            accumulate_outputs(type, 2, false, block, values + k, to, ahead);
        else
            accumulate_outputs(type, TILE_OUTPUTS, false, block, values + k, to, ahead);
    }
}

void VARIANT(dense_accumulate)(const RowBlock *block, const double *values, bool squared,
                               double *product) {
    if (block->rows->type == VALUE_DOUBLE)
        accumulate(VALUE_DOUBLE, block, values, squared, product);
    else if (block->rows->type == VALUE_FLOAT)
        accumulate(VALUE_FLOAT, block, values, squared, product);
    else
        accumulate(VALUE_BYTE, block, values, squared, product);
}
