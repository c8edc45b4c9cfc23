/* LIBSVM text, CSV and TSV, with numbers that read back exactly. */
#include "base/number.h"
#include "data/converted.h"
#include "data/writer.h"
#include "store/replace.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    char separator; /* 0 for LIBSVM text */
    Role side;      /* the role that this file holds alone, else ROLE_COUNT */
    int64_t longest_label;
} TextLayout;

/* Quoted if need be. A spreadsheet would run a text that starts like a formula, so a space goes
 * before it, which readers trim. Takes up to twice the text's length and 3 more. */
static char *put_text(char *at, const char *text) {
    bool is_formula = *text && strchr("=+-@", *text);
    if (!is_formula && *text != '#' && !strpbrk(text, "\",;|\t\r\n "))
        return stpcpy(at, text);
    at = stpcpy(at, is_formula ? "\" " : "\"");
    for (; *text; *at++ = *text++)
        if (*text == '"')
            *at++ = '"';
    *at = '"';
    return at + 1;
}

static char *put_number(char *at, double value, char after) {
    at += number_format(value, at);
    *at = after;
    return at + 1;
}

static char *put_roles(const Writing *writing, const pf_data *part, int64_t row, Role role,
                       char after, char *at) {
    Matrix values = role_of_data(part, role);
    char *const *labels = role == ROLE_TARGET ? writing->supply->labels.names : NULL;
    for (int k = 0; values.values && k < values.columns; k++) {
        double value = value_at(VALUE_DOUBLE, values.values, row * values.columns + k);
        at = labels ? put_text(at, labels[(int)value]) : at + number_format(value, at);
        *at++ = after;
    }
    return at;
}

static char *put_pairs(const Matrix *matrix, int64_t row, int base, char *at) {
    Range entries = row_entries(matrix, row);
    for (int64_t i = entries.begin; i < entries.end; i++) {
        double value = value_at(matrix->type, matrix->values, i);
        if (value == 0)
            continue;
        at += number_format_count((uint64_t)entry_column(matrix, entries, i) + (uint64_t)base, at);
        *at = ':';
        at = put_number(at + 1, value, ' ');
    }
    return at;
}

static char *put_fields(const Matrix *matrix, int64_t row, char separator, char *at) {
    Range entries = row_entries(matrix, row);
    for (int64_t j = 0, i = entries.begin; j < matrix->columns; j++) {
        bool stored = i < entries.end && entry_column(matrix, entries, i) == j;
        at = put_number(at, stored ? value_at(matrix->type, matrix->values, i++) : 0, separator);
    }
    return at;
}

static char *put_row(const Writing *writing, const pf_data *part, int64_t row, char *at) {
    const TextLayout *layout = writing->layout;
    if (layout->side != ROLE_COUNT) {
        at = put_roles(writing, part, row, layout->side, ' ', at);
    } else if (layout->separator) {
        for (Role role = 0; role < ROLE_COUNT; role++)
            at = put_roles(writing, part, row, role, layout->separator, at);
        at = put_fields(&part->matrix, row, layout->separator, at);
    } else {
        at = put_roles(writing, part, row, ROLE_TARGET, ' ', at);
        at = put_pairs(&part->matrix, row, writing->supply->schema->index_base, at);
    }
    at[-1] = '\n';
    return at;
}

static int64_t format_block(const Writing *writing, const pf_data *part, SupplyRoom *room,
                            pf_error *error) {
    const TextLayout *layout = writing->layout;
    int64_t length = 0;
    for (int64_t row = 0; row < part->matrix.rows; row++) {
        Range entries = row_entries(&part->matrix, row);
        int64_t numbers = entries.end - entries.begin + part->target_width + ROLE_COUNT;
        int64_t most = numbers * (NUMBER_TEXT + 12) + 2 * layout->longest_label +
                       (layout->separator ? 2 * (int64_t)part->matrix.columns : 0);
        char *text = BUFFER_OF(&room->bytes, char, length + most, error);
        if (!text)
            return 0;
        length = put_row(writing, part, row, text + length) - text;
    }
    return length;
}

static bool put_block(const Writing *writing, const pf_data *part, Range place, SupplyRoom *room,
                      pf_error *error) {
    (void)part;
    return writing_put(writing, room->bytes.data, place.end - place.begin, place.begin, error);
}

static bool add_name(Buffer *header, int64_t *length, const char *name, char separator,
                     pf_error *error) {
    char *text = BUFFER_OF(header, char, *length + 2 * (int64_t)strlen(name) + 5, error);
    if (text) {
        *length = put_text(text + *length, name) - text;
        text[(*length)++] = separator;
    }
    return text != NULL;
}

/* A role keeps its name if it had one; an offset may now include an exposure, so it does not. */
static int64_t make_header(const Supply *supply, char separator, Buffer *header, pf_error *error) {
    const Schema *schema = supply->schema;
    int64_t length = 0;
    char name[32];
    for (Role role = 0; role < ROLE_COUNT; role++)
        for (int k = 0, width = supply->role_widths[role]; k < width; k++) {
            NameList own = schema->roles[role];
            bool named =
                own.count == width && !strchr("@/", own.names[k][0]) && role != ROLE_OFFSET;
            (void)snprintf(name, sizeof name, "%s%.0d", stored_role_path(role) + 1,
                           width > 1 ? k + 1 : 0);
            (void)add_name(header, &length, named ? own.names[k] : name, separator, error);
        }
    for (int32_t j = 0; j < schema->features && !failed(error); j++) {
        (void)snprintf(name, sizeof name, "x%d", j + schema->index_base);
        (void)add_name(header, &length, schema->feature_names ? schema->feature_names[j] : name,
                       separator, error);
    }
    if (!failed(error))
        ((char *)header->data)[length - 1] = '\n';
    return length;
}

/* Returns the length of the header. */
static int64_t begin_file(Writing *writing, Replacement *file, pf_error *error) {
    const TextLayout *layout = writing->layout;
    if (!replacement_begin(file, writing->path, error) || !layout->separator)
        return 0;
    Buffer header = {0};
    int64_t length = make_header(writing->supply, layout->separator, &header, error);
    writing->descriptor = file->descriptor;
    if (!failed(error))
        (void)writing_put(writing, header.data, length, 0, error);
    buffer_free(&header);
    return length;
}

/* A rank learns where its text starts only once those before it have formatted theirs. */
static bool write_file(Writing writing, const TextLayout *layout, pf_error *error) {
    Comm *comm = writing.comm;
    writing.encoder = (Encoder){format_block, put_block};
    writing.layout = layout;
    int64_t size = 0;
    if (comm->size > 1 && !writing_measure(&writing, &size, error))
        return false;
    Replacement file = {.descriptor = -1};
    int64_t header = comm->rank == 0 ? begin_file(&writing, &file, error) : 0;
    int64_t cursor = header + comm_sum_before(comm, header + size);
    if (comm_agree(comm, error) && writing_fill(&writing, file.temporary, cursor, error) &&
        comm->rank == 0)
        (void)replacement_commit(&file, error);
    replacement_discard(&file);
    return comm_agree(comm, error);
}

bool write_text(Writing writing, OutputKind kind, pf_error *error) {
    const Supply *supply = writing.supply;
    TextLayout layout = {kind == OUTPUT_CSV ? ',' : kind == OUTPUT_TSV ? '\t' : 0, ROLE_COUNT, 0};
    for (int i = 0; i < supply->labels.count; i++)
        layout.longest_label =
            max_count(layout.longest_label, (int64_t)strlen(supply->labels.names[i]));
    if (kind == OUTPUT_LIBSVM && (supply->labels.names || supply->role_widths[ROLE_TARGET] != 1))
        return fail(error,
                    "cannot write %s: LIBSVM text has one numeric label a row; write .h5 or .csv",
                    writing.path);
    if (!write_file(writing, &layout, error))
        return false;
    const char *path = writing.path;
    for (Role role = ROLE_WEIGHTS; kind == OUTPUT_LIBSVM && role < ROLE_COUNT; role++) {
        if (supply->role_widths[role] == 0)
            continue;
        char side[PATH_MAX];
        (void)snprintf(side, sizeof side, "%s.%s", path, stored_role_path(role) + 1);
        writing.path = side;
        layout.side = role;
        if (!write_file(writing, &layout, error))
            return false;
        monitor_note(writing.monitor, "wrote the %s to %s; give it as @%s",
                     stored_role_path(role) + 1, side, side);
    }
    return true;
}
