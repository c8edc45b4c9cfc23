/* Against the C library, bit for bit. */
#include "support/unit.h"

#include "base/number.h"
#include "base/number_scan.h"
#include "base/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 100000 };

static void expect_strtod(const char *text) {
    char padded[128] = "";
    (void)snprintf(padded, sizeof padded - NUMBER_PADDING, "%s", text);
    double value, expected = strtod(text, NULL);
    if (number_scan(padded, '.', &value) != padded + strlen(text) || value != expected ||
        !signbit(value) != !signbit(expected))
        fail_msg("%s was misread", text);
}

/* Any bits, and every other time a size that data has. */
static double sample(uint64_t i) {
    RandomBits bits = random_bits(3, 0, i);
    double value;
    memcpy(&value, &bits.first, sizeof value);
    if (i % 2 || !isfinite(value))
        value = ldexp(uniform_from_bits(bits.first) - 0.5, (int)(bits.second % 130) - 60);
    return value;
}

static void scanning_matches_strtod(void **state) {
    (void)state;
    const char *texts[] = {"0",
                           "-0.0",
                           "5.",
                           ".5",
                           "+1E+2",
                           "1e23",
                           "9007199254740993",
                           "9007199254740993.0",
                           "9999999999999999999",
                           "18446744073709551616",
                           "0.000000000000000000000000012",
                           "4.9e-324",
                           "1e-400",
                           "1e400",
                           "0e999999999999",
                           "1.7976931348623157e308",
                           "0.50000000000000005551115123125782702118158340454101562",
                           "00000000000000000000001"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        expect_strtod(texts[i]);
    for (uint64_t i = 0; i < SAMPLES; i++) {
        char text[64];
        (void)snprintf(text, sizeof text, "%.*g", 1 + (int)(i / 2 % 21), sample(i));
        expect_strtod(text);
        long double halfway = ((long double)sample(i) + nextafter(sample(i), 0)) / 2;
        (void)snprintf(text, sizeof text, "%.18Le", halfway);
        expect_strtod(text);
    }
}

static int digits_in(const char *text) {
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += is_digit(*text);
        zeros = *text == '0' ? zeros + 1 : *text == '.' ? zeros : 0;
    }
    return count - zeros;
}

static void formatting_is_exact_and_shortest(void **state) {
    (void)state;
    char text[NUMBER_TEXT], shorter[320];
    const char *texts[] = {"0",
                           "-0",
                           "12",
                           "0.1",
                           "-2.5",
                           "0.0001",
                           "1e-05",
                           "1.5e+300",
                           "1e+15",
                           "123456789012345",
                           "0.30000000000000004",
                           "5e-324",
                           "inf",
                           "nan"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        (void)number_format(strtod(texts[i], NULL), text);
        assert_string_equal(text, texts[i]);
    }
    for (uint64_t i = 0; i < SAMPLES; i++) {
        double value = i < 200 ? ldexp(1, (int)i - 100) : sample(i);
        int length = number_format(value, text), digits = digits_in(text);
        (void)snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
        if (length != (int)strlen(text) || strtod(text, NULL) != value ||
            (digits > 1 && strtod(shorter, NULL) == value))
            fail_msg("%.17g became %s", value, text);
    }
}

static void parsing_takes_only_a_whole_decimal(void **state) {
    (void)state;
    double value;
    assert_true(number_parse("-1.5e3", &value) && value == -1500);
    const char *texts[] = {"", " 1", "1 ", "1,5", "0x10", "1e", "e5"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_false(number_parse(texts[i], &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(scanning_matches_strtod),
                                       cmocka_unit_test(formatting_is_exact_and_shortest),
                                       cmocka_unit_test(parsing_takes_only_a_whole_decimal)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
