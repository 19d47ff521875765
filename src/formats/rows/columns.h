/* The columns of one table, in CSV, JSON and npz alike. */
#ifndef FORMATS_ROWS_COLUMNS_H
#define FORMATS_ROWS_COLUMNS_H

#include "base/buffer.h"
#include "formats/rows/names.h"

typedef struct heading {
    column_role role;
    uint32_t extra; /* an unknown column's index; an unnamed one's place from 1, or 0 to skip it */
} heading;

typedef enum cell_kind {
    CELL_NUMBER = 1,
    CELL_TRUTH = 2,
    CELL_OTHER = 4,
    CELL_BIT = 8 /* 0 or 1 */
} cell_kind;

/* A column with none of those roles. While it holds numbers, they go to a further column of the
 * draft. What its cells hold is noted, to judge at the end whether it matters. */
typedef struct extra_column {
    further_role further;
    uint32_t kept;      /* that column's place in the draft, from 1; 0 until it has a number */
    char flaw[48];      /* the first cell that is no number, in quotes, which ends the keeping */
    bool rivals_reward; /* a cost beside a reward, or the reverse */
    column_concern concern;
    bool is_dismissed;
    unsigned resembles;    /* the roles whose names it may be a misspelling of */
    unsigned kinds;        /* of its cells */
    unsigned beside;       /* the roles that some row has along with it */
    size_t figures, words; /* cells that start with a number, and longer ones that do not */
} extra_column;

/* Bits of `named`: one for each role, and above them one for each variant. */
#define VARIANT_SHIFT 8
#define NAMED_COUNT (COLUMN_BIT(COLUMN_PROBABILITY) << VARIANT_SHIFT)
#define NAMED_COST (COLUMN_BIT(COLUMN_REWARD) << VARIANT_SHIFT)

typedef struct column_set {
    column_naming naming;
    buffer headings; /* by position, where the table has a header or `columns` is a list */
    unsigned named;
    bool has_plain_reward;          /* to which a cost gives way; from the survey */
    unsigned chosen;                /* the roles whose columns the caller named */
    char name_of[COLUMN_COUNT][64]; /* as the table spells them; empty if longer */

    labels *extra_names;
    buffer extras;
    size_t unnamed_figures, unnamed_place; /* over all unnamed columns, and the last with one */
} column_set;

/* Show every name to the first before giving any to the second, which can then tell the best name
 * for a role from lesser ones. */
void columns_survey(column_set *columns, span name);
bool columns_add(column_set *columns, span name, heading *added, mdpd_error *error);
/* Both steps, into `headings`. The second takes the names from `columns` as a list. */
bool columns_set_header(column_set *columns, const span *names, size_t count, mdpd_error *error);
bool columns_set_listed_header(column_set *columns, mdpd_error *error);

/* For a cell under a heading with no role. */
void columns_note_cell(column_set *columns, heading head, span text, bool is_number, double number);

bool columns_join(column_set *columns, const column_set *more, mdpd_error *error);
void columns_free(column_set *columns);

/* 1 or 0 for true or false as languages and spreadsheets write them; else -1. */
int truth_of(span text);

/* Rewards with costs, or probabilities with counts. */
static inline bool columns_clash(unsigned named) {
    return named & named >> VARIANT_SHIFT;
}

/* The roles that have a column, as bits. */
static inline unsigned columns_present(const column_set *columns) {
    return (columns->named | columns->named >> VARIANT_SHIFT) % COLUMN_BIT(COLUMN_COUNT);
}

static inline size_t columns_width(const column_set *columns) {
    return columns->headings.length / sizeof(heading);
}

static inline const heading *columns_headings(const column_set *columns) {
    return (const heading *)columns->headings.data;
}

static inline uint32_t columns_count_extras(const column_set *columns) {
    return columns->extras.length / sizeof(extra_column);
}

static inline extra_column *columns_extra(const column_set *columns, uint32_t index) {
    return (extra_column *)columns->extras.data + index;
}

#endif
