/* States or actions labelled by variable, with no text for each.
 *
 * A member gives each variable one of its values, which is known by its position in that variable's
 * list. Members are numbered in the order of nested loops over the variables, the first slowest.
 * They are the whole product of the lists, unless a subset was kept, which may bring its own order.
 */
#ifndef MODEL_VARIABLES_H
#define MODEL_VARIABLES_H

#include "model/key_table.h"
#include "model/labels.h"

typedef enum variable_kind {
    VARIABLE_NUMBER,
    VARIABLE_TRUTH, /* as the numbers 0 and 1 */
    VARIABLE_NAME
} variable_kind;

typedef struct variable {
    char *name; /* such as "stock[1]" */
    variable_kind kind;
    uint32_t count; /* of its values, at least 1 */

    /* Read these through the calls below. */
    double first, *numbers; /* without `numbers`, the values count up from `first` */
    uint32_t *rising;       /* the positions of `numbers`, sorted by value */
    labels *names;
    uint64_t stride;      /* in the whole product */
    uint32_t word, shift; /* of its position in a key */
} variable;

/* The width of a position in a key: at least one, so that no shift is by a whole word. */
static inline uint32_t variable_bits(uint32_t count) {
    return count > 1 ? 32 - __builtin_clz(count - 1) : 1;
}

static inline uint32_t variable_position_in(const variable *of, const uint64_t *key) {
    return key[of->word] >> of->shift & ((UINT64_C(1) << variable_bits(of->count)) - 1);
}

/* ---- Building. What is passed in is copied. NULL or false means out of memory. */

variables *variables_new(void);
void variables_free(variables *set);

/* The values of one variable must differ from each other, and be finite. */
bool variables_add_range(variables *set, const char *name, int64_t first, uint32_t count);
bool variables_add_numbers(variables *set, const char *name, const double *values, uint32_t count);
bool variables_add_names(variables *set, const char *name, const char *const *values,
                         uint32_t count);
bool variables_add_truth(variables *set, const char *name); /* false, then true */

/* After the last variable, these two keep a subset. A product of 2^32 - 1 members or more needs
 * one. `indices` are places in the whole product, and must rise. */
bool variables_keep_indices(variables *set, const uint64_t *indices, uint32_t count);
/* For a product of any size. It takes `keys`, from base/memory.h: `count` of them, rising. */
void variables_keep_keys(variables *set, uint64_t *keys, uint32_t count);
/* For members in any order, of at most LIMIT_VARIABLES variables. It takes all that `members`
 * holds. False when out of memory. */
bool variables_keep_table(variables *set, key_table *members);

/* A key is a member's positions packed into this many words. Keys compared word by word, from the
 * first, are in the order of the members. */
uint32_t variables_key_words(const variables *set);
void variables_pack(const variables *set, const uint32_t *positions, uint64_t *key);

/* ---- Reading */

uint32_t variables_count(const variables *set);
const variable *variables_at(const variables *set, uint32_t index);
/* The variable of this name, or LABEL_MISSING. */
uint32_t variables_named(const variables *set, const char *name, size_t length);

uint32_t variables_members(const variables *set);
bool variables_are_whole_product(const variables *set);
/* Of the value that `member` gives to the variable `of`. */
uint32_t variables_position(const variables *set, uint32_t member, const variable *of);
/* The member with these positions, one a variable, or LABEL_MISSING. */
uint32_t variables_find(const variables *set, const uint32_t *positions);

static inline double variable_number(const variable *of, uint32_t position) {
    return of->numbers ? of->numbers[position] : of->first + position;
}

static inline label variable_name(const variable *of, uint32_t position) {
    return labels_at(of->names, position);
}

/* The position of the nearest value. The variable must not hold names. */
uint32_t variable_nearest(const variable *of, double number);

/* Such as `3`, `true` or `"wet"`. */
label_text variable_value_text(const variable *of, uint32_t position);
/* Such as `(stock = 3, weather = "wet")`. */
label_text variables_text(const variables *set, uint32_t member);
label_text variables_positions_text(const variables *set, const uint32_t *positions);

size_t variables_bytes(const variables *set);

#endif
