/* Numbers in and out, against the C library's own conversions. */
#include "formats/decimal.h"
#include "formats/text.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct padded {
    char text[128];
} padded;

static void check_against_strtod(padded number) {
    double got = NAN, want = strtod(number.text, NULL);
    size_t length = strlen(number.text);
    number.text[length] = ',';
    if (decimal_scan(span_of(number.text), '.', &got) != length || got != want ||
        signbit(got) != signbit(want))
        cr_assert_fail("%s is read as %.17g", number.text, got);
}

static padded random_decimal(unsigned *seed) {
    padded made = {""};
    char *at = made.text;
    int whole = rand_r(seed) % 3 ? rand_r(seed) % 3 : rand_r(seed) % 23, places = rand_r(seed) % 24;
    if (rand_r(seed) % 4 == 0)
        *at++ = '-';
    *at++ = whole ? '1' + rand_r(seed) % 9 : '0';
    for (int i = 1; i < whole; i++)
        *at++ = '0' + rand_r(seed) % 10;
    for (int i = 0, zeros = rand_r(seed) % 4; i <= places && places; i++)
        *at++ = i == 0 ? '.' : i <= zeros ? '0' : '0' + rand_r(seed) % 10;
    if (rand_r(seed) % 8 == 0)
        snprintf(at, 8, "e%d", rand_r(seed) % 700 - 350);
    return made;
}

Test(decimal, rounds_as_strtod_does) {
    static const padded edges[] = {{"-0.0"},
                                   {"9007199254740993"},
                                   {"9007199254740993.0"},
                                   {"9223372036854775808"},
                                   {"9999999999999999999"},
                                   {"18446744073709551616"},
                                   {"4503599627370496.5"},
                                   {"0.9999999999999999999"},
                                   {"2.4703282292062328E-324"}};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
        check_against_strtod(edges[i]);
    unsigned seed = 1;
    for (int i = 0; i < 500000; i++)
        check_against_strtod(random_decimal(&seed));
}

Test(decimal, takes_only_what_json_allows) {
    static const padded wrong[] = {{"01"}, {"1."}, {".5"}, {"-"}, {"+1"}, {"1.e5"}, {"1.\xB1"}};
    double number;
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        cr_expect_eq(decimal_scan(span_of(wrong[i].text), '.', &number), 0, "%s", wrong[i].text);
}

Test(decimal, is_written_short_and_reads_back) {
    char text[NUMBER_TEXT_MAX + 1] = "";
    cr_assert_eq(adapter_format_double(0.1, text), strlen("0.1"));
    unsigned seed = 2;
    for (int i = 0; i < 50000; i++) {
        double number = strtod(random_decimal(&seed).text, NULL);
        text[adapter_format_double(number, text)] = '\0';
        if (strtod(text, NULL) != number)
            cr_assert_fail("%.17g is written as %s", number, text);
    }
}
