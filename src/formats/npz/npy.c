/* The format is described in NumPy's numpy.lib.format. */
#include "formats/npz/npy.h"

#include "formats/pointer.h"

#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

#define MAGIC "\x93NUMPY"
#define IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

enum {
    LONGEST_HEADER = 1023,
    LONG_DOUBLE_SIZE = 16
};

/* Copies the header, a Python dict, and finds the data after it. */
static bool split_header(span bytes, char header[LONGEST_HEADER + 1], span *data) {
    if (bytes.length < 12 || !span_starts_with(bytes, MAGIC))
        return false;
    const unsigned char *start = (const unsigned char *)bytes.data;
    size_t prefix = start[6] == 1 ? 10 : 12, length = 0;
    for (size_t i = prefix; i-- > 8;)
        length = length << 8 | start[i];
    if (length > bytes.length - prefix)
        return false;
    size_t kept = length < LONGEST_HEADER ? length : LONGEST_HEADER;
    memcpy(header, bytes.data + prefix, kept);
    header[kept] = '\0';
    *data = span_after(bytes, prefix + length);
    return true;
}

static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

/* Such as <f8. */
static bool read_type(const char *type, npy_array *array) {
    if (!type[0] || !strchr("<>|=", type[0]) || !type[1] || !is_digit(type[2]))
        return false;
    size_t size = strtoull(type + 2, NULL, 10);
    array->kind = type[1];
    array->is_swapped = type[0] == (IS_BIG_ENDIAN ? '<' : '>');
    array->item_size = array->kind == 'U' ? 4 * size : size;
    if (npy_holds_text(array))
        return size > 0 && size < UINT32_MAX;
    bool is_usual = size == 1 || size == 2 || size == 4 || size == 8;
    if (array->kind == 'f')
        return (is_usual && size > 1) || size == LONG_DOUBLE_SIZE;
    return array->kind == 'b' ? size == 1 : is_usual && (array->kind == 'i' || array->kind == 'u');
}

/* Such as (3, 2). The rank may pass NPY_MAX_RANK. */
static bool read_shape(const char *text, npy_array *array) {
    if (*text++ != '(')
        return false;
    for (array->count = 1; is_digit(*text); array->rank++) {
        char *end;
        size_t length = strtoull(text, &end, 10);
        if (__builtin_mul_overflow(array->count, length, &array->count))
            return false;
        array->shape[array->rank % NPY_MAX_RANK] = length;
        text = end + strspn(end, "L, ");
    }
    return *text == ')';
}

static void set_strides(npy_array *array, bool first_axis_is_fastest) {
    size_t stride = 1;
    for (int i = 0; i < array->rank; i++) {
        int axis = first_axis_is_fastest ? i : array->rank - 1 - i;
        array->stride[axis] = stride;
        stride *= array->shape[axis];
    }
}

size_t npy_file_length(span bytes) {
    char header[LONGEST_HEADER + 1];
    span data;
    npy_array array = {0};
    return split_header(bytes, header, &data) && read_shape(value_of(header, "shape"), &array) &&
                   read_type(value_of(header, "descr"), &array) &&
                   array.count <= data.length / array.item_size
               ? (size_t)(data.data - bytes.data) + array.count * array.item_size
               : 0;
}

bool npy_open(span bytes, const char *name, npy_array *array, mdpd_error *error) {
    char header[LONGEST_HEADER + 1];
    span data;
    *array = (npy_array){0};
    if (!split_header(bytes, header, &data) || !read_shape(value_of(header, "shape"), array))
        return fail(error, MDPD_MALFORMED, "\"%s\" in the npz file is not a NumPy array", name);
    const char *type = value_of(header, "descr");
    if (span_starts_with(span_of(type), "|O"))
        return fail_in(error, PATH(name),
                       "\"%s\" is a pickled Python object, which is never loaded. For a SciPy "
                       "sparse matrix Q, save its arrays: Q = Q.tocsr(); np.savez(file, "
                       "indptr=Q.indptr, indices=Q.indices, data=Q.data, ...). For labels, use "
                       "np.array(labels, dtype=str)",
                       name);
    if (!read_type(type, array))
        return fail_in(error, PATH(name), "\"%s\" must hold real numbers or strings", name);
    if (array->rank > NPY_MAX_RANK || (array->rank > 1 && array->count == 0))
        return fail_in(error, PATH(name), "\"%s\" must have at most %d axes, none of them empty",
                       name, NPY_MAX_RANK);
    if (data.length % array->item_size || data.length / array->item_size != array->count)
        return fail(error, MDPD_MALFORMED,
                    "the shape of \"%s\" calls for %zu items, but the npz file holds %zu", name,
                    array->count, data.length / array->item_size);
    array->data = data.data;
    set_strides(array, *value_of(header, "fortran_order") == 'T');
    return true;
}

static inline void load(void *to, const char *from, size_t size, bool is_swapped) {
    if (!is_swapped)
        memcpy(to, from, size);
    else
        for (size_t i = 0; i < size; i++)
            ((char *)to)[i] = from[size - 1 - i];
}

static double from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

/* A kind and a size, as one case label. */
#define TYPE(kind, size) ((kind) << 8 | (size))

#define CONVERT(type, conversion)                                                                  \
    for (size_t i = 0; i < count; i++, from += step) {                                             \
        type item;                                                                                 \
        load(&item, from, sizeof item, is_swapped);                                                \
        numbers[i] = conversion(item);                                                             \
    }                                                                                              \
    break

void npy_numbers(const npy_array *array, size_t first, size_t stride, size_t count,
                 double *numbers) {
    const char *from = array->data + first * array->item_size;
    size_t step = stride * array->item_size;
    bool is_swapped = array->is_swapped;
    if (array->kind == 'f' && step == sizeof(double) && array->item_size == step && !is_swapped) {
        memcpy(numbers, from, count * sizeof(double));
        return;
    }
    // clang-format off
    switch (TYPE(array->kind, array->item_size)) {
    case TYPE('f', 8): CONVERT(double, (double));
    case TYPE('f', 4): CONVERT(float, (double));
    case TYPE('f', 2): CONVERT(uint16_t, from_half);
    case TYPE('f', LONG_DOUBLE_SIZE): CONVERT(long double, (double));
    case TYPE('i', 8): CONVERT(int64_t, (double));
    case TYPE('i', 4): CONVERT(int32_t, (double));
    case TYPE('i', 2): CONVERT(int16_t, (double));
    case TYPE('i', 1): CONVERT(int8_t, (double));
    case TYPE('u', 8): CONVERT(uint64_t, (double));
    case TYPE('u', 4): CONVERT(uint32_t, (double));
    case TYPE('u', 2): CONVERT(uint16_t, (double));
    default: CONVERT(uint8_t, (double));
    }
    // clang-format on
}

uint64_t npy_integer(const npy_array *array, size_t item) {
    uint64_t bits;
    double number;
    if (array->item_size == sizeof bits) {
        load(&bits, array->data + item * sizeof bits, sizeof bits, array->is_swapped);
        return bits;
    }
    npy_numbers(array, item, 1, 1, &number);
    return (int64_t)number;
}

bool npy_text(const npy_array *array, size_t item, buffer *text) {
    const char *from = array->data + item * array->item_size;
    text->length = 0;
    if (!buffer_reserve(text, array->item_size))
        return false;
    if (array->kind == 'S')
        return buffer_append(text, from, strnlen(from, array->item_size));
    for (size_t at = 0; at < array->item_size; at += sizeof(int32_t)) {
        int32_t character;
        load(&character, from + at, sizeof character, array->is_swapped);
        if (character == 0)
            break;
        uint8_t *end = (uint8_t *)text->data + text->length;
        *end = 0xFF; /* stays, and fails the check, if this is no character */
        text->length +=
            utf8proc_codepoint_valid(character) ? utf8proc_encode_char(character, end) : 1;
    }
    return true;
}

npy_array npy_slice(npy_array whole, size_t index) {
    whole.data += index * whole.stride[0] * whole.item_size;
    whole.count /= whole.shape[0];
    whole.rank--;
    memmove(whole.shape, whole.shape + 1, whole.rank * sizeof *whole.shape);
    memmove(whole.stride, whole.stride + 1, whole.rank * sizeof *whole.stride);
    return whole;
}
