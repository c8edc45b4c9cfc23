#include "base/number.h"

#include "base/number_scan.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define POWERS_OF_FIVE(X) \
    X(1, 5) X(2, 25) X(3, 125) X(4, 625) X(5, 3125) X(6, 15625) X(7, 78125) X(8, 390625) \
    X(9, 1953125) X(10, 9765625) X(11, 48828125) X(12, 244140625) X(13, 1220703125) \
    X(14, 6103515625) X(15, 30517578125) X(16, 152587890625) X(17, 762939453125) \
    X(18, 3814697265625) X(19, 19073486328125) X(20, 95367431640625) X(21, 476837158203125) \
    X(22, 2384185791015625) X(23, 11920928955078125) X(24, 59604644775390625) \
    X(25, 298023223876953125) X(26, 1490116119384765625) X(27, 7450580596923828125)
#define ZEROS(five) __builtin_clzll(five)
#define WHOLE(k, five) five,
#define POSITIVE(k, five) {(uint64_t)(five) << ZEROS(five), (k) - ZEROS(five)},
#define NEGATIVE(k, five) \
    {(uint64_t)(((__uint128_t)1 << (127 - ZEROS(five))) / (five)), ZEROS(five) - 127 - (k)},

static const uint64_t powers_of_five[] = {1, POWERS_OF_FIVE(WHOLE)};
const PowerOfTen number_positive_powers[] = {POSITIVE(0, 1) POWERS_OF_FIVE(POSITIVE)};
const PowerOfTen number_negative_powers[] = {POSITIVE(0, 1) POWERS_OF_FIVE(NEGATIVE)};
/* clang-format on */

static double parse_in_c_locale(const char *text, char **end) {
    locale_t c_locale = newlocale(LC_NUMERIC_MASK, "C", NULL);
    double value = strtod_l(text, end, c_locale);
    freelocale(c_locale);
    return value;
}

bool number_parse(const char *text, double *value) {
    char *end;
    *value = parse_in_c_locale(text, &end);
    return end != text && *end == 0 && !isspace((unsigned char)*text) && !strpbrk(text, "xX(");
}

double number_scan_slowly(const char *begin, const char *end, char mark) {
    char small[128];
    size_t length = (size_t)(end - begin);
    char *text = length < sizeof small ? small : malloc(length + 1);
    if (!text)
        return INFINITY; /* which every reader refuses */
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(begin[i] == mark ? '.' : begin[i]);
    text[length] = 0;
    double value = parse_in_c_locale(text, NULL);
    if (text != small)
        free(text);
    return value;
}

int number_format_count(uint64_t count, char text[NUMBER_TEXT]) {
    char digits[20];
    int first = sizeof digits;
    do {
        digits[--first] = (char)('0' + count % 10);
        count /= 10;
    } while (count);
    int length = (int)sizeof digits - first;
    memcpy(text, digits + first, (size_t)length);
    text[length] = 0;
    return length;
}

/* digits × 10^power */
typedef struct {
    uint64_t digits;
    int power;
} Decimal;

/* With size = m / 2^e, size × 10^k = m 5^k / 2^(e − k) holds exactly in 128 bits, and one step
 * of m is 5^k there. A decimal within half a step parses back. Fails outside about 1e-11 to 1e15.
 */
static bool shorten_exactly(double size, Decimal *decimal) {
    int binary;
    uint64_t mantissa = (uint64_t)(frexp(size, &binary) * 0x1p53);
    int k = 16 - (int)floor((binary - 1) * 0.30102999566398120), shift = 53 - binary - k;
    if (k < 2 || k > NUMBER_MOST_POWER || shift < 1)
        return false;
    __uint128_t exact = (__uint128_t)mantissa * powers_of_five[k];
    uint64_t whole = (uint64_t)(exact >> shift); /* 17 or 18 digits */
    int steps_below = mantissa == (uint64_t)1 << 52 ? 4 : 2;
    for (uint64_t unit = whole >= 100000000000000000 ? 1000 : 100; unit > 0; unit /= 10) {
        uint64_t lower = whole / unit * unit;
        __uint128_t below = exact - ((__uint128_t)lower << shift);
        __uint128_t above = ((__uint128_t)unit << shift) - below;
        bool lower_fits = below * (unsigned)steps_below < powers_of_five[k];
        bool upper_fits = above * 2 < powers_of_five[k];
        *decimal =
            (Decimal){lower_fits && (!upper_fits || below <= above) ? lower : lower + unit, -k};
        if (lower_fits || upper_fits)
            return true;
    }
    return false;
}

static Decimal shorten_by_trial(double size) {
    for (int count = isnormal(size) ? 15 : 1;; count++) {
        char text[2 * NUMBER_TEXT];
        (void)snprintf(text, sizeof text, "%.*e", count - 1, size);
        if (count < 17 && strtod(text, NULL) != size)
            continue;
        Decimal decimal = {0};
        const char *at = text;
        for (; *at != 'e'; at++)
            if (is_digit(*at))
                decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
        decimal.power = (int)strtol(at + 1, NULL, 10) - count + 1;
        return decimal;
    }
}

static Decimal without_final_zeros(Decimal decimal) {
    for (; decimal.digits % 10000 == 0; decimal.power += 4)
        decimal.digits /= 10000;
    for (; decimal.digits % 10 == 0; decimal.power++)
        decimal.digits /= 10;
    return decimal;
}

/* As %g lays it out. The decimal is not a whole number below 1e15. */
static char *put_decimal(char *at, Decimal decimal) {
    char digits[NUMBER_TEXT];
    int count = number_format_count(decimal.digits, digits), exponent = count + decimal.power - 1;
    bool scientific = exponent < -4 || exponent >= 15;
    if (!scientific && exponent < 0)
        return mempcpy(mempcpy(at, "0.000", (size_t)(1 - exponent)), digits, (size_t)count);
    int whole = scientific ? 1 : exponent + 1;
    at = mempcpy(at, digits, (size_t)whole);
    if (count > whole) {
        *at++ = '.';
        at = mempcpy(at, digits + whole, (size_t)(count - whole));
    }
    return scientific ? at + snprintf(at, 6, "e%+03d", exponent % 1000) : at;
}

int number_format(double value, char text[NUMBER_TEXT]) {
    if (!isfinite(value))
        return snprintf(text, NUMBER_TEXT, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
    char *at = text, digits[NUMBER_TEXT];
    if (signbit(value))
        *at++ = '-';
    double size = fabs(value);
    Decimal decimal;
    if (size < 1e15 && size == (double)(int64_t)size) {
        int count = number_format_count((uint64_t)size, digits);
        at = mempcpy(at, digits, (size_t)count);
    } else {
        if (!shorten_exactly(size, &decimal))
            decimal = shorten_by_trial(size);
        at = put_decimal(at, without_final_zeros(decimal));
    }
    *at = 0;
    return (int)(at - text);
}
