/* The readers' inner loop: a decimal number straight from a buffer, with strtod's bits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The scanners read whole words, so this many bytes must follow the end of a number. */
enum { NUMBER_PADDING = 16 };

enum { NUMBER_MOST_DIGITS = 19, NUMBER_MOST_POWER = 27 };

/* 10^q is about fraction × 2^exponent, with the fraction's top bit set and the rest cut off. */
typedef struct {
    uint64_t fraction;
    int exponent;
} PowerOfTen;
extern const PowerOfTen number_positive_powers[], number_negative_powers[];

/* strtod on [begin, end), which holds a well-formed number. */
double number_scan_slowly(const char *begin, const char *end, char mark);

/* With the first in the lowest bits. */
static inline uint64_t eight_bytes(const char *text) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

/* Appends a run of digits to `*digits`, modulo 2^64, eight at a time. */
static inline const char *scan_digits(const char *text, uint64_t *digits) {
    static const uint64_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (;; text += 8) {
        uint64_t word = eight_bytes(text) ^ 0x3030303030303030;
        uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
        int count = others ? __builtin_ctzll(others) >> 3 : 8;
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * 2561) >> 8 & 0x00ff00ff00ff00ff;
        word = (word * 6553601) >> 16 & 0x0000ffff0000ffff;
        *digits = *digits * scales[count] + ((word * 42949672960001) >> 32);
        if (others)
            return text + count;
    }
}

static inline bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

/* The bits of digits × 10^power. The 64-bit product is short by less than 4 units, so it settles
 * the rounding unless it lies that close to halfway; then this fails. */
static inline bool scale_digits(uint64_t digits, int64_t power, uint64_t *bits) {
    if (power < -NUMBER_MOST_POWER || power > NUMBER_MOST_POWER)
        return false;
    PowerOfTen ten = power < 0 ? number_negative_powers[-power] : number_positive_powers[power];
    int zeros = __builtin_clzll(digits | 1);
    uint64_t product = (uint64_t)((__uint128_t)(digits << zeros) * ten.fraction >> 64);
    int short_by = (int)(~product >> 63);
    product <<= short_by;
    uint64_t exponent = (uint64_t)(ten.exponent - zeros - short_by + 75 + 1074);
    *bits = digits ? (exponent << 52) + (product >> 11) + (product >> 10 & 1) : 0;
    return (product & 0x7ff) - 0x3fc > 4;
}

static inline const char *scan_exponent(const char *text, int64_t *power) {
    const char *at = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!is_digit(*at))
        return text;
    int64_t size = 0;
    for (; is_digit(*at); at++)
        size = size < 1000000 ? size * 10 + (*at - '0') : size;
    *power += text[1] == '-' ? -size : size;
    return at;
}

static inline int64_t significant_digits(const char *text, int64_t count, char mark) {
    for (; *text == '0' || *text == mark; text++)
        count -= *text == '0';
    return count;
}

/* Reads [sign] digits [mark digits] [exponent]. Returns the end, or NULL if no number is here. */
static inline __attribute__((always_inline)) const char *number_scan(const char *text, char mark,
                                                                     double *value) {
    uint64_t negative = *text == '-', digits = 0, bits;
    const char *first = text + (negative | (*text == '+')), *at = first;
    if (is_digit(at[0]) && !is_digit(at[1]))
        digits = (uint64_t)(*at++ - '0');
    else
        at = scan_digits(at, &digits);
    int64_t count = at - first, power = 0;
    if (*at == mark) {
        const char *fraction = at + 1;
        at = scan_digits(fraction, &digits);
        power = fraction - at;
        count -= power;
    }
    if (count == 0)
        return NULL;
    if ((*at | 0x20) == 'e')
        at = scan_exponent(at, &power);
    if (count > NUMBER_MOST_DIGITS)
        count = significant_digits(first, count, mark);

    if (power == 0 && count < NUMBER_MOST_DIGITS) {
        double whole = (double)(int64_t)digits;
        memcpy(&bits, &whole, sizeof bits);
    } else if (count > NUMBER_MOST_DIGITS || !scale_digits(digits, power, &bits)) {
        *value = number_scan_slowly(text, at, mark);
        return at;
    }
    bits |= negative << 63;
    memcpy(value, &bits, sizeof bits);
    return at;
}
