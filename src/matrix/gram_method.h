/* The two ways of adding a builder's samples to a Gram matrix. */
#pragma once

#include "matrix/gram.h"
#include "matrix/pass.h"

typedef struct {
    void (*begin)(GramBuilder *builder, const Gram *gram);
    void (*add)(GramBuilder *builder, const Gram *gram);
    void (*end)(GramBuilder *builder, const Gram *gram);
} GramMethod;

extern const GramMethod gram_by_panels, gram_by_entries;

static inline double stored_entry(const Matrix *matrix, int64_t e) {
    double x = value_at(matrix->type, matrix->values, e);
    return matrix->shift ? x - matrix->shift[matrix->indices[e]] : x;
}
