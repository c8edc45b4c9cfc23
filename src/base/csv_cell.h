#pragma once

#include <stdio.h>

/* Writes `prefix` and `text` as one CSV cell. A cell that a spreadsheet would run as a formula
 * gets an apostrophe before it. */
void csv_put_cell(FILE *stream, const char *prefix, const char *text);
