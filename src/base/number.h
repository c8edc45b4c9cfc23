/* Doubles to and from text, exactly and in the C locale whatever the program's is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The whole of `text` as a decimal number, rounded as strtod rounds; "inf" and "nan" count. */
bool number_parse(const char *text, double *value);

enum { NUMBER_TEXT = 32 };

/* The shortest text that parses back to `value`, with a final 0. Returns its length. */
int number_format(double value, char text[NUMBER_TEXT]);
int number_format_count(uint64_t count, char text[NUMBER_TEXT]);
