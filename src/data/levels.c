#include "data/levels.h"

#include "base/number.h"
#include "data/cells.h"

#include <math.h>
#include <string.h>

/* pandas writes a code 3 as 3.0 once its column has a gap. */
static void trim_zero_fraction(char *text) {
    char *digits = text + (*text == '-'), *point = digits + strspn(digits, "0123456789");
    if (point > digits && point[0] == '.' && point[1] == '0' && !point[1 + strspn(point + 1, "0")])
        *point = 0;
}

int32_t column_intern(Column *column, Word word, pf_error *error) {
    char *text = word_composed(word);
    if (!text) {
        (void)fail(error,
                   "'%s' is not UTF-8 text; name the file's encoding with --encoding, "
                   "such as --encoding windows-1252",
                   word_excerpt(word).text);
        return -1;
    }
    trim_zero_fraction(text);
    int32_t number;
#pragma omp critical(proxfit_words)
    number = dictionary_intern(&column->words, word_of(text), error);
    free(text);
    return number;
}

int32_t first_coded_level(const pf_options *options) {
    bool all_zero = options->lambda.count > 0;
    for (int i = 0; i < options->lambda.count; i++)
        all_zero &= options->lambda.values[i] == 0;
    return all_zero || (options->penalty && strcmp(options->penalty, "none") == 0);
}

typedef struct {
    Reader *reader;
    Column *column;
    bool is_feature;
    NameList words;
} Coding;

/* The first kept row for which `visit` is true, or -1. */
static int64_t find_row(const Coding *coding, bool (*visit)(int32_t word, void *context),
                        void *context) {
    const Reader *reader = coding->reader;
    const double *values = coding->column->values.data;
    for (int64_t b = 0; b < reader->block_count; b++) {
        const Block *block = &reader->blocks[b];
        for (int64_t i = 0, row = block->first_row; i < block->numbers.rows; i++, row++) {
            double word = coding->is_feature
                              ? value_at(block->codes.type, block->codes.values,
                                         i * block->codes.columns + coding->column->slot)
                              : values[row];
            if (!row_is_dropped(reader, row) && !isnan(word) && visit((int32_t)word, context))
                return row;
        }
    }
    return -1;
}

static bool mark_used(int32_t word, void *used) {
    ((bool *)used)[word] = true;
    return false;
}

/* The words of kept rows, each with its final 0. */
static char *pack_words(const Coding *coding, Pool *pool, int64_t *bytes) {
    NameList words = coding->words;
    int64_t most = 0;
    for (int i = 0; i < words.count; i++)
        most += (int64_t)strlen(words.names[i]) + 1;
    bool *used = POOL_NEW(pool, bool, words.count);
    char *packed = POOL_NEW(pool, char, most), *next = packed;
    if (!used || !packed)
        return NULL;
    if (coding->reader->dropped)
        (void)find_row(coding, mark_used, used);
    for (int i = 0; i < words.count; i++)
        if (used[i] || !coding->reader->dropped)
            next = stpcpy(next, words.names[i]) + 1;
    *bytes = next - packed;
    return packed;
}

static int by_text(const void *first, const void *second) {
    return strcmp(*(char *const *)first, *(char *const *)second);
}

static int by_number(const void *first, const void *second) {
    double a, b;
    (void)number_parse(*(char *const *)first, &a);
    (void)number_parse(*(char *const *)second, &b);
    return a != b ? (a > b) - (a < b) : by_text(first, second);
}

static bool are_numbers(NameList list) {
    double value;
    for (int i = 0; i < list.count; i++)
        if (!number_parse(list.names[i], &value) || isnan(value))
            return false;
    return true;
}

static NameList distinct_words(char *packed, int64_t bytes, Pool *pool) {
    int64_t count = 0, kept = 0;
    for (int64_t i = 0; i < bytes; i++)
        count += packed[i] == 0;
    char **names = POOL_NEW(pool, char *, count);
    if (!names)
        return (NameList){0};
    for (int64_t i = 0; i < count; i++, packed += strlen(packed) + 1)
        names[i] = packed;
    qsort((void *)names, (size_t)count, sizeof *names, by_text);
    for (int64_t i = 0; i < count && kept < INT32_MAX; i++)
        if (kept == 0 || strcmp(names[kept - 1], names[i]) != 0)
            names[kept++] = names[i];
    return (NameList){names, (int)kept};
}

static bool merge_levels(const Coding *coding, pf_error *error) {
    Comm *comm = coding->reader->comm;
    Pool *pool = &coding->reader->batch_pool;
    int64_t bytes = 0, *starts = POOL_NEW(pool, int64_t, comm->size + 1);
    char *own = pack_words(coding, pool, &bytes);
    (void)pool_check(pool, error);
    if (!comm_agree(comm, error))
        return false;
    char *all = comm_gather_all(comm, own, bytes, starts, pool, error);
    NameList levels = all ? distinct_words(all, starts[comm->size], pool) : (NameList){0};
    if (coding->is_feature && levels.names && are_numbers(levels))
        qsort((void *)levels.names, (size_t)levels.count, sizeof(char *), by_number);
    coding->column->levels.list = levels;
    (void)pool_check(pool, error);
    return comm_agree(comm, error);
}

typedef struct {
    const Column *column;
    const bool *suspect; /* for each level */
    int32_t found;
} Search;

static bool is_suspect(int32_t word, void *context) {
    Search *search = context;
    search->found = search->column->word_levels[word];
    return search->suspect[search->found];
}

/* Marks the levels that show the column to be no set of categories, and says why. */
static const char *find_suspects(const Coding *coding, int64_t rows, bool *suspect,
                                 pf_error *error) {
    NameFinder *levels = &coding->column->levels;
    int count = levels->list.count, numeric = 0;
    double value;
    for (int i = 0; i < count; i++) {
        CellKind kind = cell_read(word_of(levels->list.names[i]), &(Dialect){.mark = '.'}, &value);
        suspect[i] = kind != CELL_NUMBER && kind != CELL_DECORATED;
        numeric += !suspect[i];
    }
    if (2 * numeric > count && numeric < count)
        return "is text in a column of numbers; correct it";
    bool all_distinct = coding->is_feature && count == rows && rows > 1, any = false;
    for (int i = 0; i < count; i++) {
        suspect[i] = all_distinct ||
                     finder_find_folded(levels, levels->list.names[i], error) == WORD_AMBIGUOUS;
        any |= suspect[i];
    }
    if (all_distinct)
        return "is text that differs in every row, like an identifier; remove it";
    return any ? "also occurs in another letter case or spelling; make them alike" : NULL;
}

static bool check_levels(const Coding *coding, int64_t rows, pf_error *error) {
    const Column *column = coding->column;
    Search search = {.column = column};
    bool *suspect = POOL_NEW(&coding->reader->batch_pool, bool, column->levels.list.count);
    const char *problem = suspect ? find_suspects(coding, rows, suspect, error) : NULL;
    search.suspect = suspect;
    int64_t row = problem ? find_row(coding, is_suspect, &search) : -1;
    if (row < 0)
        return true;
    Excerpt name = word_excerpt(word_of(column->name ? column->name : "y"));
    return fail_at_row(coding->reader, row, error,
                       "column '%s': '%s' %s%s, or take the texts as they are with --categorical",
                       name.text,
                       word_excerpt(word_of(column->levels.list.names[search.found])).text, problem,
                       coding->is_feature ? ", leave the column out with --drop" : "");
}

static bool code_column(Reader *reader, Column *column, bool is_feature, int64_t rows,
                        pf_error *error) {
    Pool *pool = &reader->batch_pool;
    int32_t count = dictionary_count(&column->words);
    Coding coding = {reader, column, is_feature, {POOL_NEW(pool, char *, count), count}};
    column->word_levels = POOL_NEW(pool, int32_t, count);
    if (pool_check(pool, error))
        dictionary_words(&column->words, coding.words.names);
    else
        coding.words.count = 0;
    bool learns = !is_feature || !reader->model;
    if (learns && !merge_levels(&coding, error))
        return false;
    for (int32_t i = 0; i < coding.words.count; i++)
        column->word_levels[i] =
            (int32_t)max_count(finder_find(&column->levels, coding.words.names[i], error), -1);

    if (!is_feature && column->role == ROLE_TARGET && column->levels.list.count > MOST_CLASSES)
        (void)fail(error,
                   "the target has %d distinct texts, and the limit is 100,000 classes; "
                   "is --target the right column?",
                   column->levels.list.count);
    if (!failed(error) && !reader->model && !column->declared && !reader->sampling)
        (void)check_levels(&coding, rows, error);
    return !learns || comm_agree(reader->comm, error);
}

bool levels_agree(Reader *reader, int64_t total_rows, pf_error *error) {
    bool well = true;
    for (int32_t c = 0; well && reader->code_slots > 0 && c < reader->feature_count; c++)
        if (reader->features[c].is_text)
            well = code_column(reader, &reader->features[c], true, total_rows, error);
    for (int r = 0; well && r < reader->role_count; r++)
        if (reader->roles[r].is_text)
            well = code_column(reader, &reader->roles[r], false, total_rows, error);
    return well && (reader->text_count == 0 || comm_agree(reader->comm, error));
}
