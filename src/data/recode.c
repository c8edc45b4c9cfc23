#include "data/recode.h"

#include "data/levels.h"
#include "data/stage.h"

#include <math.h>

typedef struct {
    const int32_t *word_levels;
    int32_t first_feature, first_coded;
} TextColumn;

typedef struct {
    Reader *reader;
    const Schema *schema;
    int32_t *slot_features; /* for a table with text; else a slot is its feature plus `shift` */
    int32_t shift;
    TextColumn *text_columns;
    int64_t unseen;
} Recoding;

static int32_t feature_of(const Recoding *recoding, int32_t slot) {
    return recoding->slot_features ? recoding->slot_features[slot] : slot - recoding->shift;
}

static bool refuse_features(double count, pf_error *error) {
    return count <= INT32_MAX ||
           fail(error, "the data has %.0f features, and the limit is 2147483647", count);
}

static bool learn_table(Reader *reader, pf_error *error) {
    Schema *schema = &reader->schema;
    schema->column_count = reader->feature_count;
    schema->columns = POOL_NEW(&schema->pool, SchemaColumn, schema->column_count);
    double features = 0;
    for (int32_t c = 0; schema->columns && c < schema->column_count; c++) {
        const Column *column = &reader->features[c];
        schema->columns[c] =
            (SchemaColumn){.name = pool_copy_text(&schema->pool, column->name),
                           .levels = names_copy(column->levels.list, &schema->pool),
                           .first_coded = column->is_text ? first_coded_level(reader->options) : 0};
        features += coded_features(&schema->columns[c]);
    }
    if (pool_check(&schema->pool, error) && refuse_features(features, error))
        schema_code_columns(schema, !schema->unnamed_width || reader->code_slots > 0);
    return pool_check(&schema->pool, error) && !failed(error);
}

/* Until here a LIBSVM block's columns are the indices as written. */
static int32_t learn_indices(Reader *reader) {
    double most[2] = {0, reader->options->zero_based}; /* columns, and whether one is index 0 */
    for (int64_t b = 0; b < reader->block_count; b++) {
        most[0] = larger(most[0], reader->blocks[b].numbers.columns);
        most[1] = larger(most[1], reader->blocks[b].has_index_zero);
    }
    comm_max(reader->comm, most, 2);
    reader->schema.index_base = most[1] == 0;
    reader->schema.features = (int32_t)larger(most[0] - reader->schema.index_base, 0);
    return reader->schema.index_base;
}

/* Sums are taken in fixed point, so a mean has the same bits on any ranks. A value, scaled to
 * below 1 by a power of two, gives LIMBS integers of LIMB_BITS each. */
enum { LIMBS = 4, LIMB_BITS = 20, TALLIES = LIMBS + 1 /* the last counts missing values */ };

typedef struct {
    double *largest;
    int64_t *tallies; /* NULL in the first pass */
} Sums;

static void add_value(Sums sums, int32_t feature, double value) {
    if (!sums.tallies) {
        sums.largest[feature] = larger(fabs(value), sums.largest[feature]);
        return;
    }
    int64_t *tally = sums.tallies + (int64_t)feature * TALLIES;
    tally[LIMBS] += isnan(value) != 0;
    if (!isfinite(value) || value == 0)
        return;
    value = scalbn(value, -ilogb(sums.largest[feature]) - 1);
    for (int limb = 0; limb < LIMBS; limb++) {
        value *= 1 << LIMB_BITS;
        tally[limb] += (int64_t)value;
        value -= (double)(int64_t)value;
    }
}

static void add_blocks(const Recoding *recoding, Sums sums) {
    const Reader *reader = recoding->reader;
    for (int64_t b = 0; b < reader->block_count; b++) {
        const Matrix *numbers = &reader->blocks[b].numbers;
        for (int64_t row = 0; row < numbers->rows; row++) {
            if (row_is_dropped(reader, reader->blocks[b].first_row + row))
                continue;
            Range entries = row_entries(numbers, row);
            for (int64_t i = entries.begin; i < entries.end; i++) {
                double value = value_at(numbers->type, numbers->values, i);
                if (value != 0 && !isinf(value))
                    add_value(sums, feature_of(recoding, entry_column(numbers, entries, i)), value);
            }
        }
    }
}

static bool learn_means(const Recoding *recoding, pf_error *error) {
    Reader *reader = recoding->reader;
    Schema *schema = &reader->schema;
    int64_t features = schema->features, filled = 0;
    double *largest = POOL_NEW(&reader->batch_pool, double, features);
    int64_t *tallies = POOL_NEW(&reader->batch_pool, int64_t, features * TALLIES);
    schema->means = POOL_NEW(&schema->pool, double, features);
    (void)(reader_fits(reader, 8.0 * (TALLIES + 2) * (double)features, error) &&
           pool_check(&reader->batch_pool, error) && pool_check(&schema->pool, error));
    if (!comm_agree(reader->comm, error))
        return false;
    add_blocks(recoding, (Sums){largest, NULL});
    comm_max(reader->comm, largest, features);
    add_blocks(recoding, (Sums){largest, tallies});
    comm_sum_counts(reader->comm, tallies, features * TALLIES);

    for (int32_t j = 0; j < features; j++) {
        const int64_t *tally = tallies + (int64_t)j * TALLIES;
        int64_t present = reader->total_rows - tally[LIMBS];
        char number[16];
        if (present == 0 && !reader->sampling)
            return fail(error, "%s: column '%s' has no values, so it has no mean; use --drop",
                        reader_path(reader, 0), schema_feature_name(schema, j, number));
        double sum = 0;
        for (int limb = LIMBS - 1; limb >= 0; limb--)
            sum = (sum + (double)tally[limb]) / (1 << LIMB_BITS);
        if (largest[j] > 0)
            schema->means[j] = scalbn(sum / (double)present, ilogb(largest[j]) + 1);
        filled += tally[LIMBS];
    }
    if (filled > 0)
        monitor_note(reader->monitor, "missing values filled with their column's mean: %lld",
                     (long long)filled);
    return true;
}

typedef struct {
    Matrix matrix;
    int64_t count, unseen;
} Output;

static inline void emit(Output *output, int32_t feature, double value) {
    ((int32_t *)output->matrix.indices)[output->count] = feature;
    value_put(output->matrix.type, output->matrix.values, output->count++, value);
}

/* Emits the levels of the text columns, from `*next` on, that lie before `feature`. */
static inline void emit_levels(const Recoding *recoding, const Block *block, int64_t row,
                               int32_t *next, int32_t feature, Output *output) {
    const Matrix codes = block->codes;
    for (; *next < codes.columns; ++*next) {
        TextColumn column = recoding->text_columns[*next];
        if (column.first_feature > feature)
            return;
        double word = value_at(codes.type, codes.values, row * codes.columns + *next);
        int32_t level = column.word_levels[(int32_t)word];
        output->unseen += level < 0;
        if (level >= column.first_coded)
            emit(output, column.first_feature + level - column.first_coded, 1);
    }
}

static void emit_row(const Recoding *recoding, const Block *block, int64_t row, Output *output) {
    const Matrix *numbers = &block->numbers;
    Range entries = row_entries(numbers, row);
    int32_t next = 0;
    for (int64_t i = entries.begin; i < entries.end; i++) {
        double value = value_at(numbers->type, numbers->values, i);
        if (value == 0)
            continue;
        int32_t feature = feature_of(recoding, entry_column(numbers, entries, i));
        emit_levels(recoding, block, row, &next, feature, output);
        emit(output, feature, isnan(value) ? recoding->schema->means[feature] : value);
    }
    emit_levels(recoding, block, row, &next, INT32_MAX, output);
}

static bool recode_block(Worker *worker, Block *block, void *context) {
    Recoding *recoding = context;
    int64_t rows = block->numbers.rows, kept = 0;
    /* A mean may need every digit. */
    ValueType type = block->content.has_nonfinite ? VALUE_DOUBLE : block->content.type;
    Form most = {rows, recoding->schema->features, type, true,
                 block->content.nonzeros + rows * block->codes.columns};
    Matrix matrix;
    if (!scratch_matrix(&worker->scratch, most, &matrix, &worker->error))
        return false;
    Output output = {matrix, 0, 0};
    for (int64_t row = 0; row < rows; row++) {
        if (row_is_dropped(recoding->reader, block->first_row + row))
            continue;
        emit_row(recoding, block, row, &output);
        ((int64_t *)matrix.row_starts)[++kept] = output.count;
    }
#pragma omp atomic
    recoding->unseen += output.unseen;
    matrix.rows = kept;
    Block recoded = {.numbers = matrix, .content = content_of(&matrix)};
    if (!block_pack(worker, &recoded))
        return false;
    block->numbers = recoded.numbers;
    block->content = recoded.content;
    block->slab = recoded.slab;
    return true;
}

static void map_columns(Recoding *recoding) {
    Reader *reader = recoding->reader;
    recoding->slot_features = POOL_NEW(&reader->batch_pool, int32_t, reader->number_slots);
    recoding->text_columns = POOL_NEW(&reader->batch_pool, TextColumn, reader->code_slots);
    if (!recoding->slot_features || !recoding->text_columns)
        return;
    for (int32_t c = 0; c < reader->feature_count; c++) {
        const Column *column = &reader->features[c];
        const SchemaColumn *coded = &recoding->schema->columns[c];
        if (column->is_text)
            recoding->text_columns[column->slot] =
                (TextColumn){column->word_levels, coded->first_feature, coded->first_coded};
        else
            recoding->slot_features[column->slot] = coded->first_feature;
    }
}

bool recode_blocks(Reader *reader, int32_t *shift, pf_error *error) {
    Recoding recoding = {reader, .schema = reader->model ? reader->model : &reader->schema};
    if (!reader->model && reader->is_libsvm)
        recoding.shift = learn_indices(reader);
    if (!reader->model && reader->features)
        (void)learn_table(reader, error);
    if (!failed(error) && reader->code_slots > 0)
        map_columns(&recoding);
    (void)pool_check(&reader->batch_pool, error);
    if (!comm_agree(reader->comm, error) ||
        (!reader->model && reader->missing == MISSING_MEAN && !learn_means(&recoding, error)))
        return false;

    bool needed = reader->code_slots > 0 || reader->dropped;
    for (int64_t b = 0; b < reader->block_count; b++)
        needed |= reader->blocks[b].content.has_nonfinite;
    if (needed)
        (void)blocks_consume(reader, recode_block, &recoding, error);
    *shift = needed ? 0 : recoding.shift;
    comm_sum_counts(reader->comm, &recoding.unseen, 1);
    reader->unseen_cells += recoding.unseen;
    return comm_agree(reader->comm, error);
}
