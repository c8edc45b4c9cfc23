#include "fit/fold_predictions.h"

#include "base/number.h"
#include "base/range.h"
#include "store/replace.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_VALUES = 1 << 18 };

/* Rank 0 writes every rank's rows, a block at a time. */
typedef struct {
    FILE *file;
    int outputs;
    int64_t block_rows;
    int32_t *folds;
    double *values;
} Writer;

static void write_header(FILE *file, const pf_model *model) {
    (void)fputs(model->outputs > 1 ? "fold" : "fold,prediction", file);
    for (int k = 0; model->outputs > 1 && k < model->outputs; k++) {
        (void)fputs(",\"p_", file);
        for (const char *c = model->classes[k]; *c; c++)
            (void)(*c == '"' ? fputs("\"\"", file) : fputc(*c, file));
        (void)fputc('"', file);
    }
    (void)fputc('\n', file);
}

static void write_block(const Writer *writer, int64_t rows) {
    char text[NUMBER_TEXT];
    for (int64_t i = 0; i < rows; i++) {
        (void)fprintf(writer->file, "%d", writer->folds[i] + 1);
        for (int k = 0; k < writer->outputs; k++) {
            number_format(writer->values[i * writer->outputs + k], text);
            (void)fprintf(writer->file, ",%s", text);
        }
        (void)fputc('\n', writer->file);
    }
}

static void write_rank(const Writer *writer, int rank, int64_t rows, const int32_t *folds,
                       const double *values, Comm *comm) {
    comm_broadcast(comm, &rows, sizeof rows, rank);
    for (int64_t first = 0; first < rows; first += writer->block_rows) {
        int64_t count = min_count(writer->block_rows, rows - first);
        size_t fold_bytes = (size_t)count * sizeof *folds;
        size_t value_bytes = (size_t)(count * writer->outputs) * sizeof *values;
        if (comm->rank == rank) {
            memcpy(writer->folds, folds + first, fold_bytes);
            memcpy(writer->values, values + first * writer->outputs, value_bytes);
        }
        comm_broadcast(comm, writer->folds, (int64_t)fold_bytes, rank);
        comm_broadcast(comm, writer->values, (int64_t)value_bytes, rank);
        if (writer->file)
            write_block(writer, count);
    }
}

bool fold_predictions_write(const char *path, const pf_model *model, const Loss *loss, int64_t rows,
                            const int32_t *folds, double *eta, Comm *comm, pf_error *error) {
    Pool pool = {0};
    Replacement replacement = {.descriptor = -1};
    Writer writer = {.outputs = loss->outputs, .block_rows = BLOCK_VALUES / loss->outputs + 1};
    writer.folds = POOL_NEW(&pool, int32_t, writer.block_rows);
    writer.values = POOL_NEW(&pool, double, (writer.block_rows * loss->outputs));
    if (pool_check(&pool, error) && comm->rank == 0 &&
        replacement_begin(&replacement, path, error)) {
        writer.file = fopen(replacement.temporary, "we");
        if (writer.file)
            write_header(writer.file, model);
        else
            (void)fail_to_write(error, path, errno);
    }
    loss_response(loss, rows, eta);
    bool ready = comm_agree(comm, error);
    for (int rank = 0; ready && rank < comm->size; rank++)
        write_rank(&writer, rank, rows, folds, eta, comm);
    if (writer.file) {
        bool whole = !ferror(writer.file);
        if (fclose(writer.file) != 0 || !whole)
            (void)fail_to_write(error, path, errno);
        if (!failed(error))
            (void)replacement_commit(&replacement, error);
    }
    replacement_discard(&replacement);
    pool_free(&pool);
    return comm_agree(comm, error);
}
