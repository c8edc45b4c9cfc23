#include "base/csv_cell.h"

#include "base/number.h"

#include <string.h>

void csv_put_cell(FILE *stream, const char *prefix, const char *text) {
    double number;
    bool is_formula =
        !*prefix && *text && text[1] && strchr("=+-@\t\r", *text) && !number_parse(text, &number);
    const char *quote = !*text || strpbrk(text, ",\"\t\r\n") ? "\"" : "";
    (void)fprintf(stream, "%s%s", quote, is_formula ? "'" : prefix);
    for (; *text; text++) {
        if (*text == '"')
            (void)putc('"', stream);
        (void)putc(*text, stream);
    }
    (void)fputs(quote, stream);
}
