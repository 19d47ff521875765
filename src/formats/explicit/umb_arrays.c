#include "formats/explicit/umb_arrays.h"

#include "base/error.h"
#include "formats/text.h"
#include "formats/values.h"

#include <math.h>

enum {
    WORD = sizeof(uint64_t),
    WORD_BITS = 64
};

bool umb_open_array(const tar_files *files, const char *file, size_t count, size_t width,
                    umb_array *array, mdpd_error *error) {
    span found = tar_find(files, file);
    *array = (umb_array){found.data, width, false};
    return !found.data || found.length == count * width ||
           fail_at(error, "/umb", "%s has %zu bytes, but index.json implies %zu", file,
                   found.length, count * width);
}

bool umb_open_bits(const tar_files *files, const char *file, size_t count, umb_array *bits,
                   mdpd_error *error) {
    return umb_open_array(files, file, (count + WORD_BITS - 1) / WORD_BITS, WORD, bits, error);
}

bool umb_open_numbers(const tar_files *files, const char *file, size_t count, const json_t *type,
                      umb_array *numbers, mdpd_error *error) {
    const json_t *name = member(type, "type"), *size = member(type, "size");
    span kind = json_is_string(name) ? value_span(name) : span_of("");
    bool is_rational = span_is(kind, "rational");
    if (!is_rational && !span_is(kind, "double"))
        return fail_at(error, "/umb",
                       "the type %s, of %s, is not supported; only double and rational are",
                       span_quoted(kind).text, file);
    double least = is_rational ? 2 * WORD_BITS : WORD_BITS;
    double bits = size ? json_number_value(size) : least;
    if (!(is_rational ? bits > 0 && bits <= UINT32_MAX && fmod(bits, least) == 0 : bits == least))
        return fail_at(error, "/umb", "the numbers of %s cannot have %g bits", file, bits);
    bool ok = umb_open_array(files, file, count, (size_t)bits / 8, numbers, error);
    numbers->is_rational = is_rational;
    return ok;
}

bool umb_open_ranges(const tar_files *files, const char *file, size_t count, size_t total,
                     umb_array *ranges, mdpd_error *error) {
    if (!umb_open_array(files, file, count + 1, WORD, ranges, error))
        return false;
    if (!ranges->bytes)
        return count == total || fail_at(error, "/umb", "%s is missing", file);
    bool rises = umb_integer_at(*ranges, 0) == 0 && umb_integer_at(*ranges, count) == total;
    for (size_t i = 0; i < count; i++)
        rises &= umb_integer_at(*ranges, i) <= umb_integer_at(*ranges, i + 1);
    return rises || fail_at(error, "/umb", "%s must rise from 0 to %zu", file, total);
}

/* A long integer is the result times 2 to the `*exponent`. Its top two words hold more digits than
 * a double does. */
static double leading_part(const char *bytes, size_t n_words, bool is_signed, int *exponent) {
    umb_array words = {bytes, WORD, false};
    uint64_t sign = is_signed && umb_integer_at(words, n_words - 1) >> (WORD_BITS - 1) ? ~0ULL : 0;
    while (n_words > 2 && umb_integer_at(words, n_words - 1) == sign)
        n_words--;
    size_t low = n_words > 2 ? n_words - 2 : 0;
    uint64_t upper = n_words > 1 ? umb_integer_at(words, low + 1) ^ sign : 0;
    double size = (double)upper * 0x1p64 + (double)(umb_integer_at(words, low) ^ sign);
    *exponent = (int)(low * WORD_BITS);
    return sign ? -(size + 1) : size;
}

double umb_number_at(umb_array numbers, size_t index) {
    if (!numbers.bytes || !numbers.is_rational) {
        uint64_t bits = umb_integer_at(numbers, index);
        double number;
        memcpy(&number, &bits, sizeof number);
        return number;
    }
    const char *start = numbers.bytes + index * numbers.width;
    size_t half = numbers.width / 2;
    int above, below;
    double numerator = leading_part(start, half / WORD, true, &above);
    double denominator = leading_part(start + half, half / WORD, false, &below);
    return ldexp(numerator / denominator, above - below);
}
