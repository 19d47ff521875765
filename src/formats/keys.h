/* The top-level keys of a request, with their other names. */
#ifndef FORMATS_KEYS_H
#define FORMATS_KEYS_H

#include "formats/text.h"

typedef enum key_role {
    KEY_OPTION,
    KEY_MODEL_DETAIL, /* a small part of the model */
    KEY_NUMBERS,      /* from here on, the large parts */
    KEY_INDICES,
    KEY_ROWS
} key_role;

typedef enum table_id {
    TABLE_PROBABILITIES,
    TABLE_P,
    TABLE_REWARDS,
    TABLE_AMOUNTS, /* filled only by mistake, since each has a table of its own */
    TABLE_S_INDICES,
    TABLE_A_INDICES,
    TABLE_INDPTR,
    TABLE_INDICES,
    TABLE_DATA,
    TABLE_LOWER,
    TABLE_STAGES,
    TABLE_DURATIONS,
    TABLE_REWARD_RATES,
    TABLE_COST_RATES,
    TABLE_COUNT
} table_id;

/* A bit for each key. Aligned as a word, so that it pads no struct. */
__extension__ typedef unsigned __int128 key_set __attribute__((aligned(8)));

typedef struct request_key {
    const char *name;
    const char *meaning; /* its main name */
    key_role role;
    table_id table;
    bool by_stage; /* the table has one more axis, first */
    key_set bit;   /* for a set of keys; 0 for an operation's own key */
} request_key;

static inline bool key_holds_amounts(const request_key *key) {
    return key->role == KEY_NUMBERS && key->table == TABLE_AMOUNTS;
}

/* `more` lists an operation's own keys and ends with NULL; it may be NULL. */
bool key_find(span name, const char *const *more, request_key *key);
hint key_hint(span name, const char *const *more);

/* The name under which a set holds a key, or NULL. */
const char *key_as_given(key_set keys, const char *meaning);
/* The name of the first key in the set that is part of a model, its rewards aside; or NULL. */
const char *key_of_a_fixed_part(key_set keys);

/* Keys whose value is an object of settings, so that a later layer of options changes only the
 * entries that it gives. The list ends with NULL. */
extern const char *const keys_of_settings[];

/* Makes the error's pointer start with the name that the caller used. */
void key_respell_pointer(key_set keys, mdpd_error *error);

#endif
