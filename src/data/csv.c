/* Parses delimited text into a block. */
#include "data/csv.h"

#include "base/number_scan.h"
#include "data/levels.h"
#include "data/stage.h"

#include <math.h>

bool csv_code_text(Column *column, Cell cell, Dictionary *seen, Buffer *room, double *code,
                   pf_error *error) {
    int32_t number = dictionary_find(seen, cell.word);
    if (number == WORD_ABSENT) {
        Word word = cell_text(cell, room, error);
        number = word.text ? column_intern(column, word, error) : -1;
        if (number < 0 || !dictionary_add(seen, cell.word, number, error))
            return false;
    }
    *code = number;
    return true;
}

static bool read_cell(Worker *worker, const CsvFile *file, const FieldPlan *field, Cell cell,
                      double *value) {
    const Reader *reader = worker->reader;
    Column *column = field->column;
    if (field->is_number) {
        const char *cure = "";
        if (!reader->model && field->into == INTO_NUMBERS)
            cure = ", leave the column out with --drop, or make it --categorical";
        else if (!reader->model && column->role == ROLE_TARGET)
            cure = ", or take the labels as text with --categorical";
        return cell_number(cell.word, &file->layout.dialect, column->name, cure, value,
                           &worker->error);
    }
    if (is_missing_text(cell.word)) {
        *value = NAN;
        if (field->into != INTO_CODES || reader->missing != MISSING_MEAN)
            return true;
        cell = (Cell){word_of(MISSING_LEVEL), false};
    }
    return csv_code_text(column, cell, &worker->seen[column->text_number], &worker->cell, value,
                         &worker->error);
}

/* A row of the wrong width explains a bad cell better than the cell does. */
static bool blame_width(Worker *worker, const CsvFile *file, Scanner *scanner, FieldEnd end,
                        int64_t count) {
    pf_error width = {0};
    if (!csv_finish_record(&file->layout, scanner, end, count, &width))
        worker->error = width;
    return false;
}

static bool parse_record(Worker *worker, const CsvFile *file, Scanner *scanner,
                         double *const rows[INTO_NOTHING]) {
    const char separator = file->layout.dialect.separator, mark = file->layout.dialect.mark;
    const FieldPlan *field = file->plan, *last = field + file->layout.width;
    const char *at = scanner->at;
    FieldEnd end = FIELD_MORE;
    for (; field < last && end == FIELD_MORE; field++) {
        if (is_digit(at[0]) && at[1] == separator && field->is_number) { /* genotypes, indicators */
            rows[field->into][field->slot] = at[0] - '0';
            at += 2;
            continue;
        }
        const char *after =
            field->is_number ? number_scan(at, mark, &rows[field->into][field->slot]) : NULL;
        if (after && *after == separator) {
            at = after + 1;
            continue;
        }
        if (after && is_line_end(*after)) {
            pass_line_end(scanner, after);
            end = FIELD_LAST;
        } else {
            Cell cell;
            scanner->at = at;
            end = scan_field(scanner, separator, &cell);
            if (field->column && end != FIELD_BAD_QUOTE &&
                !read_cell(worker, file, field, cell, &rows[field->into][field->slot]))
                return blame_width(worker, file, scanner, end, field - file->plan + 1);
        }
        at = scanner->at;
    }
    scanner->at = at;
    return csv_finish_record(&file->layout, scanner, end, field - file->plan, &worker->error);
}

static bool check_last_row(Worker *worker, const CsvFile *file, Scanner record) {
    Cell cell;
    (void)scan_field(&record, file->layout.dialect.separator, &cell);
    return file->accepts_totals || !is_total_label(cell.word) ||
           fail(&worker->error,
                "the last row starts with '%s', so it looks like sums, not data; "
                "remove it, or keep it with --categorical 1",
                word_excerpt(cell.word).text);
}

/* A field takes a byte at least, so the arrays are never much larger than the text. */
static bool reserve_rows(Worker *worker, int64_t rows, Block *block) {
    const Reader *reader = worker->reader;
    pf_error *error = &worker->error;
    Form numbers = {rows, reader->number_slots, VALUE_DOUBLE, false, rows * reader->number_slots};
    block->codes = (Matrix){.columns = reader->code_slots, .type = VALUE_DOUBLE};
    block->codes.values = BUFFER_OF(&worker->codes, double, rows * reader->code_slots, error);
    block->roles = BUFFER_OF(&worker->roles, double, rows * reader->role_slots, error);
    block->lines = BUFFER_OF(&worker->lines, int32_t, rows, error);
    return scratch_matrix(&worker->scratch, numbers, &block->numbers, error) && !failed(error);
}

bool csv_parse(Worker *worker, const CsvFile *file, Text text, bool last, Block *block) {
    const Reader *reader = worker->reader;
    const CsvLayout *layout = &file->layout;
    if (!reserve_rows(worker, (text.end - text.begin) / layout->width + 2, block))
        return block_fail(block, -1);
    Scanner scanner = {text.begin, text.end, 0}, record = scanner;
    int64_t row = 0;
    while (scanner.at < text.end) {
        if (scan_filler(&scanner, layout->dialect.separator, layout->width))
            continue;
        record = scanner;
        double *const rows[INTO_NOTHING] = {
            (double *)block->numbers.values + row * reader->number_slots,
            (double *)block->codes.values + row * reader->code_slots,
            block->roles + row * reader->role_slots};
        if (!parse_record(worker, file, &scanner, rows))
            return block_fail(block, record.line);
        block->lines[row++] = (int32_t)record.line;
    }
    if (last && row > 0 && !check_last_row(worker, file, record))
        return block_fail(block, record.line);
    block->numbers.rows = block->codes.rows = row;
    block->line_count = scanner.line;
    return true;
}
