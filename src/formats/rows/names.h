/* What a column is, by its name and the option `columns`. */
#ifndef FORMATS_ROWS_NAMES_H
#define FORMATS_ROWS_NAMES_H

#include "formats/edition.h"
#include "formats/text.h"
#include "model/further.h"

#include <jansson.h>

typedef enum column_role {
    COLUMN_STATE,
    COLUMN_ACTION,
    COLUMN_NEXT,
    COLUMN_PROBABILITY,
    COLUMN_REWARD,
    COLUMN_DONE,
    COLUMN_COUNT,
    COLUMN_UNKNOWN = COLUMN_COUNT,
    COLUMN_UNNAMED
} column_role;

#define COLUMN_BIT(role) (1u << (role))

extern const char *const column_names[COLUMN_COUNT];

/* Of several names for one role, the highest in rank has it. */
typedef enum name_rank {
    RANK_NONE,
    RANK_COUNT, /* gives way to any probability */
    RANK_LOOSE, /* made of known words, as `idstatefrom` is */
    RANK_MAIN,
    RANK_CHOSEN /* by the caller */
} name_rank;

typedef struct column_meaning {
    column_role role;
    name_rank rank;
    bool is_variant; /* a count for a probability, or a cost for a reward */
} column_meaning;

typedef struct column_naming {
    const json_t *option; /* `columns`, once checked; may be NULL */
    edition edition;
    name_rank rank_of[COLUMN_COUNT]; /* the highest in this table */
} column_naming;

column_meaning column_named(const column_naming *naming, span name);
/* Of a key of `columns`, which is a main name or "count". */
column_meaning column_of_key(span key);
/* Whether `columns` says that the table has no such column. */
bool column_is_declined(const column_naming *naming, const char *key);

/* How a column that has no role might yet bear on the answer. */
typedef enum column_concern {
    CONCERN_NONE,   /* bookkeeping, such as `id` or `note` */
    CONCERN_LABEL,  /* no amount, but it may tell rows apart, as `treatment_id` does */
    CONCERN_PLAIN,  /* its name says nothing */
    CONCERN_CLOCK,  /* `step`: bookkeeping in a log, but a stage in a table */
    CONCERN_WEIGHT, /* `T`, `weight`: perhaps the probability, perhaps a stage or a factor */
    CONCERN_AMOUNT, /* `revenue`, `discount`, `holding_cost` */
    CONCERN_FURTHER /* `stage`, `duration`: it has a role as a further column */
} column_concern;

/* FURTHER_MEASURE where it has no other role. */
further_role column_further_role(const column_naming *naming, span name);
column_concern column_concern_of(const column_naming *naming, span name);
/* Whether the caller has said to ignore it, by naming others or by declining it. */
bool column_is_dismissed(const column_naming *naming, span name);
bool column_suggests_an_end(span name);
/* Such as `allowed`, which may say which rows count. */
bool column_suggests_a_mask(span name);
/* For one such as `period` or `discount`, which is no amount: how to say what it seems to. */
const char *column_suggests_a_setting(span name);

/* Refuses a `columns` that is neither a list of names nor an object of them. */
bool columns_check_option(const json_t *option, const char *const *operation_keys,
                          mdpd_error *error);

#endif
