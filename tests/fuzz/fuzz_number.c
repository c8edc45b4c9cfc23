/* The scanner agrees with strtod bit for bit, and a formatted number parses back. */
#include "fuzz.h"

#include "base/number.h"
#include "base/number_scan.h"

#include <math.h>

static void check_round_trip(double value) {
    char text[NUMBER_TEXT];
    REQUIRE((size_t)number_format(value, text) == strlen(text));
    REQUIRE(isnan(value) || strtod(text, NULL) == value);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = calloc(1, size + NUMBER_PADDING), *expected_end;
    REQUIRE(text);
    memcpy(text, bytes, size);
    double value;
    const char *end = number_scan(text, '.', &value);
    if (end && (*end | 0x20) != 'x') {
        double expected = strtod(text, &expected_end);
        REQUIRE(end == expected_end && value == expected && !signbit(value) == !signbit(expected));
        check_round_trip(value);
    }
    memcpy(&value, text, sizeof value);
    check_round_trip(value);
    free(text);
    return 0;
}
