/* CSR rows. One output is mostly scalar work, as gathers are no faster; several are vector work. */
#include "base/range.h"
#include "kernel/row.h"
#include "kernel/variant.h"

SPECIALISED double entry(ValueType type, const Rows *rows, const double *shift, int64_t position) {
    double x = value_at(type, rows->values, position);
    return shift ? x - shift[rows->indices[position]] : x;
}

/* On short rows most of the time would go to mispredicting where each ends. So a run of rows is
 * handled in two loops: one flat over its entries, and one that treats each row as SPAN long. */
enum { SPAN = 24, RUN_ENTRIES = 1024 };

/* The rows from the first pick to the last, if they are short and mostly picked; else none. */
static Range short_rows(const RowBlock *block) {
    if (block->width > 1 || block->count == 0 || block->rows->shift)
        return (Range){0};
    Range span = {block->picks[0], block->picks[block->count - 1] + 1};
    const int64_t *starts = block->rows->row_starts + block->first;
    bool suits = starts[span.end] - starts[span.begin] <= 4 * SPAN / 3 * (int64_t)block->count &&
                 3 * (span.end - span.begin) <= 4 * (int64_t)block->count;
    for (int64_t i = span.begin; suits && starts[span.end] - starts[i] > RUN_ENTRIES; i++)
        suits = starts[i + 1] - starts[i] <= RUN_ENTRIES;
    return suits ? span : (Range){0};
}

static int64_t run_end(const int64_t *starts, int64_t begin, int64_t limit) {
    int64_t end = begin + 1;
    while (end < limit && starts[end + 1] - starts[begin] <= RUN_ENTRIES)
        end++;
    return end;
}

SPECIALISED void multiply_short(ValueType type, const RowBlock *block, Range span,
                                const double *coefficients, double *values) {
    static const int64_t masks[2 * SPAN] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
                                            -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    const Rows rows = *block->rows;
    const int64_t *starts = rows.row_starts + block->first;
    double terms[RUN_ENTRIES + SPAN];
    for (int64_t begin = span.begin, end; begin < span.end; begin = end) {
        end = run_end(starts, begin, span.end);
        int64_t base = starts[begin], count = starts[end] - base;
#pragma GCC unroll 4
        for (int64_t e = 0; e < count; e++)
            terms[e] = value_at(type, rows.values, base + e) * coefficients[rows.indices[base + e]];
        memset(terms + count, 0, SPAN * sizeof *terms);
        for (int64_t i = begin; i < end; i++) {
            Vector sums[2] = {{0}};
            int64_t at = starts[i] - base, left = starts[i + 1] - starts[i];
            do {
                const int64_t *mask = masks + SPAN - min_count(left, SPAN);
                for (int64_t v = 0; v < SPAN / LANES; v++) {
                    Mask keep;
                    memcpy(&keep, mask + v * LANES, sizeof keep);
                    sums[v % 2] += (Vector)((Mask)load(terms + at + v * LANES) & keep);
                }
                at += SPAN;
            } while ((left -= SPAN) > 0);
            values[i] = sum_lanes(sums[0] + sums[1]);
        }
    }
}

SPECIALISED void accumulate_short(ValueType type, bool squared, const RowBlock *block, Range span,
                                  const double *values, double *restrict product) {
    const Rows rows = *block->rows;
    const int64_t *starts = rows.row_starts + block->first;
    double factors[RUN_ENTRIES + SPAN] = {0};
    for (int64_t begin = span.begin, end; begin < span.end; begin = end) {
        end = run_end(starts, begin, span.end);
        int64_t base = starts[begin], count = starts[end] - base;
        for (int64_t i = begin; i < end; i++) {
            int64_t at = starts[i] - base;
            Vector factor = values[i] - (Vector){0};
            do {
                for (int64_t v = 0; v < SPAN / LANES; v++)
                    store(factors + at + v * LANES, factor);
            } while ((at += SPAN) < starts[i + 1] - base);
        }
#pragma GCC unroll 4
        for (int64_t e = 0; e < count; e++) {
            double x = value_at(type, rows.values, base + e);
            product[rows.indices[base + e]] += (squared ? x * x : x) * factors[e];
        }
    }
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
    Range span = short_rows(block);
    if (!shift && span.end > 0) {
        multiply_short(type, block, span, coefficients, values);
        return;
    }
    for (int pick = 0; pick < block->count; pick++) {
        int64_t row = block->first + block->picks[pick];
        double *sums = values + (int64_t)block->picks[pick] * width;
        if (width == 1 && !shift) {
            *sums = row_dot(type, &rows, row, coefficients);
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
        if (width == 1 && !shift && !squared) {
            row_add(type, &rows, row, *factors, NULL, product);
            continue;
        }
        for (int64_t e = rows.row_starts[row]; e < end; e++) {
            double x = entry(type, &rows, shift, e);
            add_outputs(width, squared ? x * x : x, factors,
                        product + (int64_t)rows.indices[e] * width);
        }
    }
}

SPECIALISED void accumulate(ValueType type, const RowBlock *block, const double *values,
                            bool squared, double *product) {
    Range span = short_rows(block);
    if (span.end > 0 && squared)
        accumulate_short(type, true, block, span, values, product);
    else if (span.end > 0)
        accumulate_short(type, false, block, span, values, product);
    else if (block->width > 1)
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
