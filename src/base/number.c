#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

bool number_parse(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && *end == 0;
}

int number_format(double value, char text[NUMBER_TEXT]) {
    for (int digits = 15;; digits++) {
        int length = snprintf(text, NUMBER_TEXT, "%.*g", digits, value);
        if (digits == 17 || strtod(text, NULL) == value)
            return length;
    }
}
