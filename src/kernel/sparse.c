/* CSR rows. One output is scalar work, as gathers are no faster; several are vector work. */
#include "kernel/variant.h"

SPECIALISED double entry(ValueType type, const Rows *rows, const double *shift, int64_t position) {
    double x = value_at(type, rows->values, position);
    return shift ? x - shift[rows->indices[position]] : x;
}

SPECIALISED double row_dot(ValueType type, const Rows *rows, const double *shift, int64_t row,
                           const double *coefficients) {
    const int32_t *indices = rows->indices;
    int64_t e = rows->row_starts[row], end = rows->row_starts[row + 1];
    double sums[4] = {0};
    for (; e + 4 <= end; e += 4)
        for (int chain = 0; chain < 4; chain++)
            sums[chain] += entry(type, rows, shift, e + chain) * coefficients[indices[e + chain]];
    for (; e < end; e++)
        sums[0] += entry(type, rows, shift, e) * coefficients[indices[e]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

SPECIALISED void add_outputs(int width, double x, const double *from, double *to) {
    int k = 0;
    for (; k + LANES <= width; k += LANES)
        store(to + k, load(to + k) + x * load(from + k));
    for (; k < width; k++)
        to[k] += x * from[k];
}

SPECIALISED void multiply(ValueType type, const double *shift, const RowBlock *block,
                          const double *coefficients, double *values) {
    const Rows rows = *block->rows;
    const int width = block->width;
    for (int pick = 0; pick < block->count; pick++) {
        int64_t row = block->first + block->picks[pick];
        double *sums = values + (int64_t)block->picks[pick] * width;
        if (width == 1) {
            *sums = row_dot(type, &rows, shift, row, coefficients);
            continue;
        }
        memset(sums, 0, (size_t)width * sizeof *sums);
        for (int64_t e = rows.row_starts[row]; e < rows.row_starts[row + 1]; e++)
            add_outputs(width, entry(type, &rows, shift, e),
                        coefficients + (int64_t)rows.indices[e] * width, sums);
    }
}

void VARIANT(sparse_multiply)(const RowBlock *block, const double *coefficients, double *values) {
    const Rows *rows = block->rows;
    if (rows->shift)
        multiply(rows->type, rows->shift, block, coefficients, values);
    else if (rows->type == VALUE_DOUBLE)
        multiply(VALUE_DOUBLE, NULL, block, coefficients, values);
    else if (rows->type == VALUE_FLOAT)
        multiply(VALUE_FLOAT, NULL, block, coefficients, values);
    else if (rows->type == VALUE_BYTE)
        multiply(VALUE_BYTE, NULL, block, coefficients, values);
    else
        multiply(VALUE_ONE, NULL, block, coefficients, values);
}

SPECIALISED void accumulate_rows(ValueType type, const double *shift, bool squared, int width,
                                 const RowBlock *block, const double *restrict values,
                                 double *restrict product) {
    const Rows rows = *block->rows;
    for (int pick = 0; pick < block->count; pick++) {
        int64_t row = block->first + block->picks[pick], end = rows.row_starts[row + 1];
        const double *factors = values + (int64_t)block->picks[pick] * width;
        if (width == 1 && *factors == 0)
            continue;
        for (int64_t e = rows.row_starts[row]; e < end; e++) {
            double x = entry(type, &rows, shift, e);
            add_outputs(width, squared ? x * x : x, factors,
                        product + (int64_t)rows.indices[e] * width);
        }
    }
}

SPECIALISED void accumulate(ValueType type, const RowBlock *block, const double *values,
                            bool squared, double *product) {
    if (block->width > 1)
        accumulate_rows(type, NULL, squared, block->width, block, values, product);
    else if (squared)
        accumulate_rows(type, NULL, true, 1, block, values, product);
    else
        accumulate_rows(type, NULL, false, 1, block, values, product);
}

void VARIANT(sparse_accumulate)(const RowBlock *block, const double *values, bool squared,
                                double *product) {
    const Rows *rows = block->rows;
    if (rows->shift)
        accumulate_rows(rows->type, rows->shift, squared, block->width, block, values, product);
    else if (rows->type == VALUE_DOUBLE)
        accumulate(VALUE_DOUBLE, block, values, squared, product);
    else if (rows->type == VALUE_FLOAT)
        accumulate(VALUE_FLOAT, block, values, squared, product);
    else if (rows->type == VALUE_BYTE)
        accumulate(VALUE_BYTE, block, values, squared, product);
    else
        accumulate(VALUE_ONE, block, values, squared, product);
}
