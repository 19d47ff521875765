/* A column that may change the answer is used or refused, never skipped. */
#include "base/error.h"
#include "base/limits.h"
#include "formats/measures.h"
#include "formats/rows/listing.h"
#include "model/clock.h"

#include <stdio.h>

#define REWARD COLUMN_BIT(COLUMN_REWARD)

static bool find_misspelling(const column_set *columns, column_role role, label *found) {
    for (uint32_t i = 0; i < columns_count_extras(columns); i++) {
        *found = labels_at(columns->extra_names, i);
        if (columns_extra(columns, i)->resembles & COLUMN_BIT(role))
            return true;
    }
    return false;
}

bool listing_check_present(const listing *rows, unsigned present, mdpd_error *error) {
    unsigned needed =
        rows->of_rewards ? REWARD : COLUMN_BIT(COLUMN_STATE) | COLUMN_BIT(COLUMN_NEXT);
    for (column_role role = 0; role <= (rows->of_rewards ? COLUMN_REWARD : COLUMN_PROBABILITY);
         role++) {
        const char *name = column_names[role];
        label near;
        if (present & COLUMN_BIT(role))
            continue;
        if (find_misspelling(&rows->columns, role, &near))
            return fail(error, MDPD_INVALID,
                        "there is no column \"%s\"; is %s a misspelling of it?", name,
                        label_to_text(near).text);
        if (needed & COLUMN_BIT(role))
            return fail(
                error, MDPD_INVALID,
                "there is no column \"%s\"; give yours for it, as in columns.%s=NAME. %s", name,
                name,
                rows->of_rewards
                    ? "Rewards have a state, perhaps an action and next, and a reward or cost"
                    : "Rows have state, action, next, probability, reward and perhaps done");
    }
    return true;
}

/* Zeros and ones alone say little, as in a count: the name must point to `done` too. */
static bool may_be_done(extra_column extra, label name) {
    return extra.kinds == CELL_TRUTH ||
           (extra.kinds == CELL_BIT && column_suggests_an_end((span){name.name, name.length}));
}

static bool holds_numbers(const listing *rows, extra_column extra) {
    return rows->columns.naming.edition < EDITION_2
               ? extra.kinds && !(extra.kinds & (CELL_TRUTH | CELL_OTHER))
               : extra.figures && extra.figures >= extra.words;
}

typedef struct suspect {
    label name;
    extra_column column;
    bool holds_numbers;
    char shown[sizeof(label_text) + 32]; /* such as: the column "odds" */
    label_text bare;                     /* its name, for an option */
} suspect;

static bool has_times(const listing *rows) {
    return listing_has_further(rows, FURTHER_RATE) || listing_has_further(rows, FURTHER_DURATION);
}

static bool check_numbers(const listing *rows, const suspect *it, unsigned beside,
                          mdpd_error *error) {
    const column_set *columns = &rows->columns;
    column_concern concern = it->column.concern;
    bool is_latest = columns->naming.edition >= EDITION_2;
    if (it->column.rivals_reward)
        return fail(error, MDPD_INVALID,
                    "the rows have both \"%s\" and \"%s\", but only one can count; give "
                    "\"weights\" for them, or leave one out, as with columns.cost=null",
                    columns->name_of[COLUMN_REWARD], it->bare.text);
    if (is_latest && (concern < CONCERN_PLAIN || (concern == CONCERN_CLOCK && rows->is_log)))
        return true;
    if (concern == CONCERN_FURTHER)
        return true;
    if (it->holds_numbers && has_times(rows) && names_a_rate(it->bare.text) && !beside &&
        !(it->column.beside & REWARD))
        return fail(error, MDPD_INVALID,
                    "%s holds numbers, and its rows have no reward; if it is one by unit of time, "
                    "give columns.reward_rate=%s or columns.cost_rate=%s",
                    it->shown, it->bare.text, it->bare.text);
    if (it->holds_numbers && !beside && !(it->column.beside & REWARD))
        return fail(error, MDPD_INVALID,
                    "%s holds numbers, and its rows have no reward; if it is one, call it "
                    "\"reward\" or \"cost\", or give columns.reward=%s or weights.%s=1",
                    it->shown, it->bare.text, it->bare.text);
    /* A reward is the whole aim by its name. A cost may be one side of it. */
    bool has_costs = (columns->named | beside) & NAMED_COST;
    if (!is_latest ||
        !(concern > CONCERN_PLAIN ? it->column.figures : it->holds_numbers && has_costs))
        return true;
    const char *counted = has_costs ? "cost" : "reward", *name = columns->name_of[COLUMN_REWARD];
    if (json_is_object(columns->naming.option))
        return fail(error, MDPD_INVALID,
                    "%s would not count beside the %s; give \"weights\" for them, or "
                    "columns.%s=null",
                    it->shown, counted, has_costs ? "reward" : "cost");
    return fail(error, MDPD_INVALID,
                "%s may change the answer, but only the %s would count; give \"weights\" for "
                "them, or columns.%s=%s to ignore the others",
                it->shown, counted, *name ? counted : "state",
                *name ? name : columns->name_of[COLUMN_STATE]);
}

static bool may_lack_probability(const listing *rows) {
    const column_set *columns = &rows->columns;
    return (rows->is_log || (columns->named & NAMED_COUNT)) &&
           !(columns->chosen & COLUMN_BIT(COLUMN_PROBABILITY)) &&
           !column_is_declined(&columns->naming, "probability") && !listing_has_other_weights(rows);
}

/* Were it the probability, all outcomes would be taken for equally likely. */
static bool check_weights(const listing *rows, const suspect *it, mdpd_error *error) {
    bool may_weigh = it->column.concern == CONCERN_PLAIN || it->column.concern == CONCERN_WEIGHT;
    return !may_weigh || !it->holds_numbers || !may_lack_probability(rows) ||
           fail(error, MDPD_INVALID,
                "%s holds numbers, and its rows have no probability; give columns.probability=%s "
                "or columns.count=%s if it is one, columns.rate for rates, columns.lower and "
                "columns.upper for intervals, or else columns.probability=null",
                it->shown, it->bare.text, it->bare.text);
}

/* Whether a column of numbers is better taken for a measure than for a missing label. Were it the
 * action, the probabilities would not sum to 1, or a reward would be given twice. */
static bool passes_for_a_measure(const listing *rows, const suspect *it, const json_t *members,
                                 bool awaits_weights) {
    bool is_amount = it->column.concern == CONCERN_AMOUNT;
    if (rows->of_rewards || !it->column.kept)
        return it->column.kept && is_amount;
    bool has_probabilities = !rows->is_log && !(rows->columns.named & NAMED_COUNT);
    return (has_times(rows) && names_a_rate(it->bare.text)) ||
           (has_probabilities && (request_uses_measures(members) || (is_amount && awaits_weights)));
}

/* Were it the action, rows of different actions would be taken for one. */
static bool check_labels(const listing *rows, const suspect *it, mdpd_error *error) {
    bool may_be_missed = rows->of_rewards
                             ? rows->filled != LABEL_COLUMNS && !it->column.is_dismissed
                             : !(rows->filled & COLUMN_BIT(COLUMN_ACTION)) &&
                                   !column_is_declined(&rows->columns.naming, "action");
    const char *name = rows->filled & COLUMN_BIT(COLUMN_ACTION) ? "next" : "action";
    return !may_be_missed || it->column.concern == CONCERN_NONE ||
           (it->column.concern == CONCERN_CLOCK && rows->is_log) ||
           fail(
               error, MDPD_INVALID,
               "there is no column \"%s\"; give columns.%s=%s if %s is it, or else columns.%s=null",
               name, name, it->bare.text, it->shown, name);
}

static suspect suspect_at(const listing *rows, uint32_t index) {
    suspect it = {.name = labels_at(rows->columns.extra_names, index),
                  .column = *columns_extra(&rows->columns, index)};
    it.holds_numbers = holds_numbers(rows, it.column);
    label_text quoted = label_to_text(it.name);
    snprintf(it.shown, sizeof it.shown, "the column %s", quoted.text);
    snprintf(it.bare.text, sizeof it.bare.text, "%.*s", (int)strlen(quoted.text) - 2,
             quoted.text + 1);
    return it;
}

static bool check_further(const listing *rows, const suspect *it, mdpd_error *error) {
    const char *role = further_names[it->column.further];
    if (*it->column.flaw)
        return fail(error, MDPD_INVALID,
                    "the %s %s is not a number; to solve without that column, give columns.%s=null",
                    role, it->column.flaw, role);
    if (it->column.further == FURTHER_RATE && (rows->filled & COLUMN_BIT(COLUMN_PROBABILITY))) {
        const char *other = rows->columns.named & NAMED_COUNT ? "count" : "probability";
        return fail(error, MDPD_INVALID,
                    "%s would stand in place of the %s, but the rows have both; give "
                    "columns.%s=null if it is the rate of each jump, or else columns.rate=null",
                    it->shown, other, other);
    }
    return !rows->of_rewards ||
           fail(error, MDPD_INVALID,
                "%s would change the answer, but is not read among the rewards; move it and the "
                "rewards into the rows, or give columns.%s=null",
                it->shown, role);
}

static bool check_extra(const listing *rows, uint32_t index, const json_t *members,
                        bool awaits_weights, mdpd_error *error) {
    suspect it = suspect_at(rows, index);
    label name = it.name;
    /* One with only words, as the stage of a disease may be, has not that role. */
    if (it.column.further != FURTHER_MEASURE && it.column.figures)
        return check_further(rows, &it, error);
    if (request_names_measure(members, (span){name.name, name.length}))
        return !*it.column.flaw ||
               (strcmp(it.column.flaw, FLAW_OF_TOO_MANY) == 0
                    ? fail(error, MDPD_TOO_LARGE,
                           "%s is past the limit of %d further columns of numbers; remove some",
                           it.shown, LIMIT_MEASURES)
                    : fail(error, MDPD_INVALID,
                           "%s cannot be a measure, since it holds %s, which is no plain number",
                           it.shown, it.column.flaw));
    if (!(passes_for_a_measure(rows, &it, members, awaits_weights) ||
          check_labels(rows, &it, error)) ||
        !check_weights(rows, &it, error))
        return false;
    if (it.column.is_dismissed)
        return true;
    if (rows->columns.naming.edition >= EDITION_2 && it.column.kinds &&
        !(it.column.kinds & ~(CELL_TRUTH | CELL_BIT)) &&
        column_suggests_a_mask((span){name.name, name.length}))
        return fail(error, MDPD_INVALID,
                    "%s may rule actions out, but every row would count; remove their rows and "
                    "the column, or give columns.state=%s to ignore it",
                    it.shown, rows->columns.name_of[COLUMN_STATE]);
    if (!rows->of_rewards && !(it.column.beside & COLUMN_BIT(COLUMN_DONE)) &&
        may_be_done(it.column, name))
        return fail(error, MDPD_INVALID,
                    "%s is all true or false, and its rows have no \"done\"; give columns.done=%s "
                    "if it ends the episode, or else columns.done=null",
                    it.shown, it.bare.text);
    return true;
}

/* A few numbers at the side of a sheet are somebody's notes. */
static bool check_unnamed(const listing *rows, size_t n_outcomes, unsigned beside,
                          mdpd_error *error) {
    const column_set *columns = &rows->columns;
    unsigned named = columns->named | beside;
    return columns->naming.edition < EDITION_2 || 2 * columns->unnamed_figures <= n_outcomes ||
           (((named & REWARD) || columns->naming.option) && !may_lack_probability(rows)) ||
           fail(error, MDPD_INVALID,
                "column %zu holds numbers but has no name; name it if it is the %s, or else remove "
                "it",
                columns->unnamed_place,
                named & (REWARD | NAMED_COST) ? "probability or a part of the reward" : "reward");
}

bool listing_check_extras(const listing *rows, size_t n_outcomes, unsigned beside,
                          const json_t *members, bool awaits_weights, mdpd_error *error) {
    if (columns_present(&rows->columns) & ~rows->filled & COLUMN_BIT(COLUMN_ACTION))
        return fail(error, MDPD_INVALID,
                    "the action is blank in every row; fill it in, or leave its column out");
    /* The likeliest come first, so that the message names "profit" rather than "year". */
    for (int concern = CONCERN_FURTHER; concern >= CONCERN_NONE; concern--)
        for (uint32_t i = 0; i < columns_count_extras(&rows->columns); i++)
            if ((int)columns_extra(&rows->columns, i)->concern == concern &&
                !check_extra(rows, i, members, awaits_weights, error))
                return false;
    return check_unnamed(rows, n_outcomes, beside, error);
}

bool listing_check_amounts(const listing *rows, unsigned beside, const json_t *members,
                           mdpd_error *error) {
    for (int concern = CONCERN_FURTHER; concern >= CONCERN_NONE; concern--) {
        for (uint32_t i = 0; i < columns_count_extras(&rows->columns); i++) {
            const extra_column *extra = columns_extra(&rows->columns, i);
            if ((int)extra->concern != concern || extra->is_dismissed)
                continue;
            suspect it = suspect_at(rows, i);
            bool is_used = extra->kept && (extra->beside & REWARD || beside) &&
                           (request_includes(members, "measures") ||
                            request_names_measure(members, (span){it.name.name, it.name.length}));
            if (!is_used && !check_numbers(rows, &it, beside, error))
                return false;
        }
    }
    return true;
}

static bool check_reward_is_by_step(const listing *rows, mdpd_error *error) {
    const column_set *columns = &rows->columns;
    const char *name = columns->name_of[COLUMN_REWARD];
    const char *kind = columns->named & NAMED_COST ? "cost" : "reward";
    return (columns->chosen & REWARD) || !names_a_rate(name) ||
           fail(error, MDPD_INVALID,
                "the column %s would be paid once a step; give columns.%s_rate=%s among the "
                "transitions if it is by unit of time, or else columns.%s=%s",
                span_quoted(span_of(name)).text, kind, name, kind, name);
}

bool listing_check_settings(const listing *rows, const listing *timed, const json_t *members,
                            mdpd_error *error) {
    if (rows->columns.naming.edition < EDITION_2)
        return true;
    bool is_a_log = rows->is_log && !listing_has_other_weights(rows);
    for (uint32_t i = 0; !is_a_log && i < columns_count_extras(&rows->columns); i++) {
        suspect it = suspect_at(rows, i);
        span name = {it.name.name, it.name.length};
        const char *advice = column_suggests_a_setting(name);
        if (advice && it.holds_numbers && it.column.further == FURTHER_MEASURE &&
            !it.column.is_dismissed && !request_names_measure(members, name))
            return fail(error, MDPD_INVALID,
                        "%s may change the answer, but would not count; %s. To ignore it, give "
                        "columns.state=%s",
                        it.shown, advice, timed->columns.name_of[COLUMN_STATE]);
    }
    return !has_times(timed) || check_reward_is_by_step(rows, error);
}
