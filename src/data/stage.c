#include "data/stage.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SMALLEST_SLAB = 64 << 10, LARGEST_SLAB = 16 << 20, HUGE_PAGE = 2 << 20, ALIGNMENT = 64 };

/* Rows that arrive dense stay so at a little extra, which spares two conversions. */
#define STAGED_DENSE_ALLOWANCE 1.35

void workers_run(Reader *reader, int count, Work *work, void *context) {
#pragma omp parallel for schedule(static, 1) num_threads(count)
    for (int number = 0; number < count; number++)
        work(&reader->workers[number], count, context);
}

int workers_for(const Reader *reader, int64_t size, int64_t block_size) {
    return (int)min_count(reader->comm->threads, size / block_size + 1);
}

bool block_fail(Block *block, int64_t line) {
    block->failed = true;
    block->failed_line = line;
    return false;
}

bool fail_on_value(const Reader *reader, const char *what, double value, bool is_feature,
                   pf_error *error) {
    if (isinf(value))
        return fail(error, "%s is infinite; correct the value or remove the row", what);
    const char *cure = "use --missing drop to leave out such rows, or --missing mean to fill them";
    if (reader->purpose == READ_TO_PREDICT)
        cure = is_feature ? "every row gets a prediction, so fill it in, or fit with --missing mean"
                          : "every row gets a prediction, so fill it in";
    else if (reader->model || !is_feature)
        cure = "use --missing drop to leave out such rows";
    return fail(error, "%s has a missing value (empty, NA or NaN); %s", what, cure);
}

static bool refuse_feature(Worker *worker, bool is_code, int32_t slot, double value) {
    const Reader *reader = worker->reader;
    const char *name = reader->number_names && !is_code ? reader->number_names[slot] : NULL;
    for (int32_t c = 0; is_code && c < reader->feature_count; c++)
        if (reader->features[c].is_text && reader->features[c].slot == slot)
            name = reader->features[c].name;
    int base = reader->model ? reader->model->index_base : !reader->is_libsvm;
    char what[128];
    if (name)
        (void)snprintf(what, sizeof what, "column '%s'", word_excerpt(word_of(name)).text);
    else
        (void)snprintf(what, sizeof what, "feature %lld", (long long)slot + base);
    return fail_on_value(reader, what, value, true, &worker->error);
}

static bool drop_row(Worker *worker, Block *block, int64_t row) {
    if (!block->dropped) {
        block->dropped = BUFFER_OF(&worker->dropped, uint8_t, block->numbers.rows, &worker->error);
        if (!block->dropped)
            return block_fail(block, -1);
        memset(block->dropped, 0, (size_t)block->numbers.rows);
    }
    block->dropped[row] = 1;
    return true;
}

/* A dropped row's missing values become 0, so that they do not widen the block. */
static bool screen_row(Worker *worker, Block *block, const Matrix *matrix, int64_t row) {
    MissingPolicy policy = worker->reader->missing;
    Range entries = row_entries(matrix, row);
    for (int64_t i = entries.begin; i < entries.end; i++) {
        double value = value_at(matrix->type, matrix->values, i);
        if (isfinite(value) || (isnan(value) && policy == MISSING_MEAN) || worker->reader->sampling)
            continue;
        if (isinf(value) || policy == MISSING_REFUSE) {
            (void)refuse_feature(worker, matrix == &block->codes, entry_column(matrix, entries, i),
                                 value);
            return block_fail(block, block_line(block, row));
        }
        value_put(matrix->type, matrix->values, i, 0);
        if (!drop_row(worker, block, row))
            return false;
    }
    return true;
}

/* True if every value is finite. */
static bool survey(Block *block) {
    block->content = content_of(&block->numbers);
    block->code_content = content_of(&block->codes);
    return !block->content.has_nonfinite && !block->code_content.has_nonfinite;
}

static bool screen(Worker *worker, Block *block) {
    if (survey(block))
        return true;
    for (int64_t row = 0; row < block->numbers.rows; row++)
        if (!screen_row(worker, block, &block->numbers, row) ||
            !screen_row(worker, block, &block->codes, row))
            return false;
    (void)survey(block);
    return true;
}

static int64_t aligned(int64_t bytes, int64_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

/* Slabs grow with the data, so what is held beside the final matrix stays a small part of it. */
static bool make_room(Worker *worker, int64_t bytes) {
    if (worker->slab && worker->slab_used + bytes <= worker->slab_bytes)
        return true;
    int64_t size = min_count(worker->staged_bytes / 8, LARGEST_SLAB);
    size = max_count(max_count(size, SMALLEST_SLAB), bytes < LARGEST_SLAB / 4 ? 4 * bytes : bytes);
    if (size > HUGE_PAGE / 4)
        size = aligned(size + ALIGNMENT, HUGE_PAGE) - ALIGNMENT;
    worker->slab = POOL_NEW(&worker->pool, char, size);
    worker->slab_used = 0;
    worker->slab_bytes = size;
    return pool_check(&worker->pool, &worker->error);
}

static void *take(Worker *worker, int64_t bytes) {
    void *memory = worker->slab + worker->slab_used;
    worker->slab_used += aligned(bytes, ALIGNMENT);
    worker->staged_bytes += bytes;
    return memory;
}

static void *keep(Worker *worker, const void *array, int64_t bytes) {
    return array ? memcpy(take(worker, bytes), array, (size_t)bytes) : NULL;
}

static Matrix keep_matrix(Worker *worker, const Matrix *source, Form form) {
    Matrix matrix = {.rows = form.rows, .columns = form.columns, .type = form.type};
    matrix.values = take(worker, form.entries * value_size(form.type));
    if (form.sparse) {
        matrix.row_starts = take(worker, (form.rows + 1) * 8);
        matrix.indices = take(worker, form.entries * 4);
    }
    if (form.columns > 0)
        matrix_copy(&matrix, 0, 0, source, 0);
    return matrix;
}

bool block_pack(Worker *worker, Block *block) {
    int64_t rows = block->numbers.rows;
    if (block->lines && (rows == 0 || block->lines[rows - 1] == rows - 1))
        block->lines = NULL;
    double allowance = matrix_is_sparse(&block->numbers) ? 1 : STAGED_DENSE_ALLOWANCE;
    Form numbers = form_for(rows, block->numbers.columns, block->content, allowance);
    Form codes = form_as(false, rows, block->codes.columns, block->code_content);
    int64_t roles = block->roles ? rows * worker->reader->role_slots * 8 : 0;
    int64_t marks = (block->lines ? 4 * rows : 0) + (block->dropped ? rows : 0);
    int64_t matrices = (int64_t)(form_bytes(numbers) + form_bytes(codes));
    if (!make_room(worker, matrices + roles + marks + 8 * (int64_t)ALIGNMENT))
        return false;
    block->numbers = keep_matrix(worker, &block->numbers, numbers);
    block->codes = keep_matrix(worker, &block->codes, codes);
    block->roles = keep(worker, block->roles, roles);
    block->lines = keep(worker, block->lines, 4 * rows);
    block->dropped = keep(worker, block->dropped, rows);
    block->slab = worker->slab;
    return true;
}

/* The rest is refused early only if it is plainly too much, since it may be sparser. */
static double bytes_expected(const Reader *reader) {
    double done = reader->span_start + reader->span_share * reader->span_done;
    bool telling = done > 0 && reader->staged_bytes > smaller(0x1p28, reader->memory_limit / 4);
    double projected = telling ? reader->staged_bytes / done : 0;
    return projected > 2 * reader->memory_limit ? projected : reader->staged_bytes;
}

/* Under the lock. There is always room for one failed block of each worker. */
static void enlist(Worker *worker, Block *block, int64_t bytes) {
    Reader *reader = worker->reader;
    reader->staged_bytes += (double)bytes;
    reader->span_done += block->fraction;
    int64_t wanted = reader->block_count + 2 * (int64_t)reader->comm->threads + 1;
    if (!block->failed && !(reader_fits(reader, bytes_expected(reader), &worker->error) &&
                            BUFFER_OF(&reader->block_room, Block, wanted, &worker->error)))
        (void)block_fail(block, -1);
    if (block->failed)
        reader->halt_at = min_count(reader->halt_at, block->position);
    reader->blocks = reader->block_room.data;
    reader->blocks[reader->block_count++] = *block;
}

bool stage_block(Worker *worker, Block block) {
    Reader *reader = worker->reader;
    block.file = reader->open_number;
    block.worker = worker->number;
    int64_t before = worker->staged_bytes;
    if (!block.failed && screen(worker, &block) && reader->placed.rows == 0 &&
        !block_pack(worker, &block))
        (void)block_fail(&block, -1);
    double done;
    bool wanted;
#pragma omp critical(proxfit_blocks)
    {
        enlist(worker, &block, worker->staged_bytes - before);
        done = reader->span_start + reader->span_share * reader->span_done;
        wanted = block.position < reader->halt_at;
    }
    if (worker->number == 0 && !reader_goes_on(reader, done)) {
#pragma omp critical(proxfit_blocks)
        reader->halt_at = -1;
        return false;
    }
    return wanted;
}

typedef struct {
    Visit *visit;
    void *context;
} Consumer;

static void consume(Worker *worker, int count, void *context) {
    (void)count;
    const Consumer *consumer = context;
    Reader *reader = worker->reader;
    void *held = NULL;
    worker->slab = NULL;
    worker->staged_bytes = 0; /* what is staged anew starts with small slabs again */
    for (int64_t b = 0; b < reader->block_count; b++) {
        Block *block = &reader->blocks[b];
        if (block->worker != worker->number)
            continue;
        if (block->slab != held)
            pool_release(held);
        held = block->slab;
        if (!consumer->visit(worker, block, consumer->context))
            return;
    }
    pool_release(held);
}

bool blocks_consume(Reader *reader, Visit *visit, void *context, pf_error *error) {
    int count = 1;
    for (int64_t b = 0; b < reader->block_count; b++)
        count = (int)max_count(count, reader->blocks[b].worker + 1);
    workers_run(reader, count, consume, &(Consumer){visit, context});
    for (int number = 0; number < count; number++)
        if (failed(&reader->workers[number].error))
            return fail(error, "%s", reader->workers[number].error.message);
    return true;
}

void workers_forget_words(Reader *reader) {
    for (int number = 0; reader->workers && number < reader->comm->threads; number++)
        for (int t = 0; reader->workers[number].seen && t < reader->text_count; t++)
            dictionary_free(&reader->workers[number].seen[t]);
}

void stage_clear(Reader *reader) {
    workers_forget_words(reader);
    for (int number = 0; reader->workers && number < reader->comm->threads; number++) {
        Worker *worker = &reader->workers[number];
        pool_free(&worker->pool);
        worker->slab = NULL;
        worker->staged_bytes = 0;
        worker->error = (pf_error){0};
    }
    for (int32_t c = 0; reader->code_slots > 0 && c < reader->feature_count; c++)
        vocabulary_free(&reader->features[c].words);
    for (int r = 0; r < reader->role_count; r++) {
        vocabulary_free(&reader->roles[r].words);
        finder_free(&reader->roles[r].levels);
    }
    pool_free(&reader->batch_pool);
    pool_free(&reader->placed_pool);
    reader->placed = (Matrix){0};
    reader->dropped = NULL;
    reader->block_count = reader->input_rows = 0;
    reader->staged_bytes = 0;
    reader->misaligned = reader->at_end = false;
}
