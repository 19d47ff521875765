/* The format is version 1.0 of numpy.lib.format. */
#include "formats/answer/npy.h"

#include <mdpd/model.h>
#include <sys/param.h>
#include <utf8proc.h>

enum {
    HEADER_BYTES = 192, /* a multiple of 64, with room for any shape */
    PREFIX_BYTES = 10
};

static bool holds(const npy_builder *array, datum_kind kind) {
    return array->kinds & 1u << kind;
}

bool npy_is_text(const npy_builder *array) {
    return holds(array, DATUM_TEXT) || holds(array, DATUM_TUPLE);
}

static size_t characters_in(span text) {
    size_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += (text.data[i] & 0xC0) != 0x80;
    return count;
}

void npy_admit(npy_builder *array, datum item) {
    array->kinds |= 1u << item.kind;
    array->has_minus_one |= item.kind == DATUM_INTEGER && item.integer == -1;
    if (item.kind == DATUM_INTEGER)
        array->integer_bits |= item.integer < 0 ? ~item.integer : item.integer;
    if (item.kind >= DATUM_TEXT && item.length > array->longest_text)
        array->longest_text = MAX(array->longest_text, characters_in(datum_span(item)));
}

static void stretch(npy_builder *array, const npy_place *place) {
    array->shape.rank = MAX(array->shape.rank, place->rank);
    for (int axis = 0; axis < place->rank; axis++)
        array->shape.index[axis] = MAX(array->shape.index[axis], place->index[axis] + 1);
}

void npy_list(npy_builder *array, const npy_place *place, size_t count) {
    if (array->items)
        return;
    stretch(array, place);
    array->shape.rank = MAX(array->shape.rank, place->rank + 1);
    array->shape.index[place->rank] = MAX(array->shape.index[place->rank], count);
}

static void store_text(char *at, span text) {
    const utf8proc_uint8_t *next = (const void *)text.data, *end = next + text.length;
    for (utf8proc_int32_t character; next < end; at += sizeof character) {
        character = *next;
        utf8proc_ssize_t length = *next < 0x80 ? 1 : utf8proc_iterate(next, end - next, &character);
        if (length <= 0)
            return;
        memcpy(at, &character, sizeof character);
        next += length;
    }
}

/* Integers are cut to their size, and widened again, by their low bytes. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes must come first");

void npy_store(const npy_builder *array, char *at, datum item) {
    char digits[NUMBER_TEXT_MAX];
    int64_t integer = item.kind == DATUM_NONE ? -1 : item.integer;
    double number = item.kind == DATUM_NUMBER ? item.number
                    : item.kind == DATUM_NONE ? NAN
                                              : (double)integer;
    if (array->type == DATUM_TEXT)
        store_text(at, datum_text(item, digits));
    else if (array->type == DATUM_NUMBER)
        memcpy(at, &number, sizeof number);
    else if (array->item_size == sizeof integer)
        memcpy(at, &integer, sizeof integer);
    else
        memcpy(at, &integer, array->item_size);
}

char *npy_item(const npy_builder *array, const npy_place *place) {
    char *at = array->items;
    for (int axis = 0; axis < place->rank; axis++)
        at += place->index[axis] * array->stride[axis];
    return at;
}

void npy_put(npy_builder *array, const npy_place *place, datum item) {
    if (!array->items) {
        stretch(array, place);
        npy_admit(array, item);
        array->cells += item.kind != DATUM_NONE;
    } else {
        npy_store(array, npy_item(array, place), item);
    }
}

void npy_put_numbers(npy_builder *array, const npy_place *place, const double *numbers,
                     size_t count) {
    if (!array->items) {
        npy_list(array, place, count);
        npy_admit(array, datum_of_number(0));
        array->cells += count;
        return;
    }
    char *at = npy_item(array, place);
    for (size_t i = 0; i < count; i++) {
        double number = numbers[i] + 0.0; /* no -0 */
        memcpy(at + i * sizeof number, &number, sizeof number);
    }
}

static double item_count(const npy_builder *array) {
    double count = 1;
    for (int axis = 0; axis < array->shape.rank; axis++)
        count *= (double)array->shape.index[axis];
    return count;
}

static bool has_gaps(const npy_builder *array) {
    return (double)array->cells < item_count(array);
}

static datum_kind narrowest_type(const npy_builder *array) {
    if (npy_is_text(array))
        return DATUM_TEXT;
    bool gaps_need_nan = has_gaps(array) && (!array->gap_is_minus_one || array->has_minus_one);
    if (holds(array, DATUM_NUMBER) || gaps_need_nan)
        return DATUM_NUMBER;
    bool is_truth = holds(array, DATUM_TRUTH) && !holds(array, DATUM_INTEGER) && !has_gaps(array);
    return is_truth ? DATUM_TRUTH : DATUM_INTEGER;
}

static size_t integer_size(const npy_builder *array) {
    size_t size = array->is_narrow ? 1 : sizeof(int64_t);
    while (size < sizeof(int64_t) && array->integer_bits >> (8 * size - 1))
        size *= 2;
    return size;
}

/* Returns the bytes of the items. */
static double choose_type(npy_builder *array) {
    array->type = narrowest_type(array);
    bool has_digits =
        holds(array, DATUM_TRUTH) || holds(array, DATUM_INTEGER) || holds(array, DATUM_NUMBER);
    size_t characters = MAX(array->longest_text, has_digits ? NUMBER_TEXT_MAX : 1);
    array->item_size = array->type == DATUM_TEXT      ? characters * sizeof(utf8proc_int32_t)
                       : array->type == DATUM_TRUTH   ? 1
                       : array->type == DATUM_INTEGER ? integer_size(array)
                                                      : sizeof(double);
    return item_count(array) * (double)array->item_size;
}

double npy_plan(npy_builder *array) {
    return HEADER_BYTES + choose_type(array);
}

static char *append(char *at, span text) {
    return mempcpy(at, text.data, text.length);
}

static char *append_count(char *at, size_t count) {
    return at + adapter_format_integer((int64_t)count, at);
}

static void write_header(const npy_builder *array, char *header, size_t length) {
    static const char *const types[] = {
        [DATUM_TRUTH] = "<b", [DATUM_INTEGER] = "<i", [DATUM_NUMBER] = "<f", [DATUM_TEXT] = "<U"};
    const char prefix[PREFIX_BYTES] = {
        '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, (char)(length - PREFIX_BYTES), 0};
    char *at = append(header, (span){prefix, sizeof prefix});
    at = append(append(at, span_of("{'descr': '")), span_of(types[array->type]));
    at = append_count(at, array->item_size /
                              (array->type == DATUM_TEXT ? sizeof(utf8proc_int32_t) : 1));
    at = append(at, span_of("', 'fortran_order': False, 'shape': ("));
    for (int axis = 0; axis < array->shape.rank; axis++)
        at = append(append_count(at, array->shape.index[axis]), span_of(","));
    at = append(at, span_of("), }"));
    memset(at, ' ', header + length - at);
    header[length - 1] = '\n';
}

static void start_items(npy_builder *array, char *items) {
    size_t bytes = array->item_size;
    for (int axis = array->shape.rank; axis--; bytes *= array->shape.index[axis])
        array->stride[axis] = bytes;
    array->items = items;
    if (array->type == DATUM_TEXT)
        memset(items, 0, bytes);
    else if (has_gaps(array) && array->type == DATUM_INTEGER)
        memset(items, -1, bytes);
    else if (has_gaps(array))
        for (char *at = items; at < items + bytes; at += array->item_size)
            npy_store(array, at, (datum){.kind = DATUM_NONE});
}

void npy_start(npy_builder *array, char *file, size_t padding) {
    write_header(array, file, HEADER_BYTES + padding);
    start_items(array, file + HEADER_BYTES + padding);
}

/* ---- Blocks. */

/* What the first pass found. The length of each axis follows, and then the items. */
typedef struct block_head {
    uint64_t integer_bits, cells;
    uint32_t longest_text, item_size;
    uint8_t kinds, type, rank;
    bool has_minus_one, gap_is_minus_one, is_narrow;
} block_head;

bool npy_start_block(npy_builder *array, writer *blocks) {
    double bytes = choose_type(array);
    block_head head = {array->integer_bits, array->cells,         array->longest_text,
                       array->item_size,    array->kinds,         array->type,
                       array->shape.rank,   array->has_minus_one, array->gap_is_minus_one,
                       array->is_narrow};
    size_t axes = head.rank * sizeof(size_t);
    blocks->too_large |= bytes > (double)blocks->limit;
    char *at = blocks->too_large ? NULL : write_room(blocks, sizeof head + axes + (size_t)bytes);
    if (!at)
        return false;
    blocks->bytes.length += sizeof head + axes + (size_t)bytes;
    start_items(array, mempcpy(mempcpy(at, &head, sizeof head), array->shape.index, axes));
    return true;
}

/* Of any type but text. */
static datum load(const block_head *head, const char *at) {
    datum item = {.kind = head->type};
    memcpy(&item.integer, at, head->item_size);
    if (head->type == DATUM_NUMBER)
        return datum_of_number(item.number);
    int unused = 64 - 8 * (int)head->item_size;
    item.integer = (int64_t)((uint64_t)item.integer << unused) >> unused;
    return item.integer == -1 && !head->has_minus_one ? (datum){.kind = DATUM_NONE} : item;
}

/* Returns the items after these. */
static const char *store_block(npy_builder *array, npy_place *place, const block_head *head,
                               const size_t *shape, int rank, const char *items) {
    bool is_alike = head->type == array->type && head->item_size == array->item_size;
    if (rank == 1 && is_alike && place->rank + 1 == array->shape.rank) {
        memcpy(npy_item(array, place), items, *shape * head->item_size);
        return items + *shape * head->item_size;
    }
    if (rank == 0 && head->type != DATUM_TEXT)
        npy_store(array, npy_item(array, place), load(head, items));
    else if (rank == 0)
        memcpy(npy_item(array, place), items, head->item_size);
    if (rank == 0)
        return items + head->item_size;
    size_t *index = &place->index[place->rank++];
    for (*index = 0; *index < *shape; ++*index)
        items = store_block(array, place, head, shape + 1, rank - 1, items);
    place->rank--;
    return items;
}

const char *npy_put_block(npy_builder *array, npy_place *place, const char *block) {
    block_head head;
    size_t shape[NPY_MOST_AXES];
    memcpy(&head, block, sizeof head);
    memcpy(shape, block + sizeof head, head.rank * sizeof *shape);
    const char *items = block + sizeof head + head.rank * sizeof *shape;
    if (array->items)
        return store_block(array, place, &head, shape, head.rank, items);
    array->kinds |= head.kinds;
    array->cells += head.cells;
    array->longest_text = MAX(array->longest_text, head.longest_text);
    array->integer_bits |= head.integer_bits;
    array->has_minus_one |= head.has_minus_one;
    array->gap_is_minus_one |= head.gap_is_minus_one;
    array->is_narrow |= head.is_narrow;
    stretch(array, place);
    array->shape.rank = MAX(array->shape.rank, place->rank + head.rank);
    size_t bytes = head.item_size, *lengths = array->shape.index + place->rank;
    for (int axis = 0; axis < head.rank; bytes *= shape[axis++])
        lengths[axis] = MAX(lengths[axis], shape[axis]);
    return items + bytes;
}
