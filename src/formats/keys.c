#include "formats/keys.h"

#include <stdio.h>

#define OPTION(word)                                                                               \
    { .name = (word), .meaning = (word), .role = KEY_OPTION }
#define DETAIL(word)                                                                               \
    { .name = (word), .meaning = (word), .role = KEY_MODEL_DETAIL }
#define TABLE(word, main, kind, id)                                                                \
    { .name = (word), .meaning = (main), .role = (kind), .table = (id) }

#define BY_STAGE(word, main, id)                                                                   \
    { .name = (word), .meaning = (main), .role = KEY_NUMBERS, .table = (id), .by_stage = true }

static const request_key known_keys[] = {
    TABLE("P", "P", KEY_NUMBERS, TABLE_P),
    TABLE("transition_probabilities", "transition_probabilities", KEY_NUMBERS, TABLE_PROBABILITIES),
    TABLE("Q", "transition_probabilities", KEY_NUMBERS, TABLE_PROBABILITIES),
    TABLE("upper", "transition_probabilities", KEY_NUMBERS, TABLE_PROBABILITIES),
    TABLE("lower", "lower", KEY_NUMBERS, TABLE_LOWER),
    TABLE("rewards", "rewards", KEY_NUMBERS, TABLE_REWARDS),
    TABLE("R", "rewards", KEY_NUMBERS, TABLE_REWARDS),
    TABLE("costs", "rewards", KEY_NUMBERS, TABLE_REWARDS),
    TABLE("cost", "rewards", KEY_NUMBERS, TABLE_REWARDS),
    TABLE("amounts", "amounts", KEY_NUMBERS, TABLE_AMOUNTS),
    TABLE("s_indices", "s_indices", KEY_INDICES, TABLE_S_INDICES),
    TABLE("a_indices", "a_indices", KEY_INDICES, TABLE_A_INDICES),
    TABLE("indptr", "indptr", KEY_INDICES, TABLE_INDPTR),
    TABLE("indices", "indices", KEY_INDICES, TABLE_INDICES),
    TABLE("data", "data", KEY_NUMBERS, TABLE_DATA),
    TABLE("rates", "transition_probabilities", KEY_NUMBERS, TABLE_PROBABILITIES),
    TABLE("durations", "durations", KEY_NUMBERS, TABLE_DURATIONS),
    TABLE("reward_rates", "reward_rates", KEY_NUMBERS, TABLE_REWARD_RATES),
    TABLE("cost_rates", "cost_rates", KEY_NUMBERS, TABLE_COST_RATES),
    TABLE("stage_indices", "stage_indices", KEY_NUMBERS, TABLE_STAGES),
    BY_STAGE("P_by_stage", "P", TABLE_P),
    BY_STAGE("transition_probabilities_by_stage", "transition_probabilities", TABLE_PROBABILITIES),
    BY_STAGE("rewards_by_stage", "rewards", TABLE_REWARDS),
    BY_STAGE("costs_by_stage", "rewards", TABLE_REWARDS),
    {.name = "transitions", .meaning = "transitions", .role = KEY_ROWS},
    DETAIL("grid"),
    DETAIL("formulas"),
    DETAIL("drn"),
    DETAIL("umb"),
    DETAIL("tra"),
    DETAIL("lab"),
    DETAIL("srew"),
    DETAIL("trew"),
    DETAIL("cassandra"),
    DETAIL("prism"),
    DETAIL("jani"),
    DETAIL("states"),
    DETAIL("actions"),
    DETAIL("possible_actions"),
    DETAIL("terminal"),
    DETAIL("layout"),
    DETAIL("columns"),
    OPTION("gamma"),
    {.name = "discount", .meaning = "gamma"},
    {.name = "beta", .meaning = "gamma"},
    OPTION("discount_rate"),
    OPTION("title"),
    OPTION("description"),
    OPTION("n_states"),
    OPTION("n_actions"),
    OPTION("model"),
    OPTION("operation"),
    OPTION("scenarios"),
    OPTION("horizon"),
    OPTION("final_values"),
    OPTION("criterion"),
    OPTION("goal"),
    OPTION("avoid"),
    OPTION("objective"),
    OPTION("weights"),
    OPTION("constraints"),
    OPTION("measures"),
    OPTION("algorithm"),
    OPTION("tolerance"),
    OPTION("max_iterations"),
    OPTION("time_limit"),
    OPTION("initial_values"),
    OPTION("include"),
    OPTION("track"),
    OPTION("seed"),
    OPTION("temperature"),
    OPTION("l1_radius"),
    OPTION("confidence"),
    OPTION("nature"),
    OPTION("start"),
    OPTION("at"),
    OPTION("parameters"),
    OPTION("only_reachable"),
    OPTION("property"),
    OPTION("properties"),
};

const char *const keys_of_settings[] = {"parameters", "columns", "weights", "constraints", NULL};

enum {
    N_KEYS = sizeof known_keys / sizeof *known_keys,
    MOST_OPERATION_KEYS = 16
};

_Static_assert(N_KEYS <= 8 * sizeof(key_set), "a set of keys has a bit for each");

static const request_key *first_of(key_set keys) {
    uint64_t low = (uint64_t)keys;
    return &known_keys[low ? __builtin_ctzll(low) : 64 + __builtin_ctzll((uint64_t)(keys >> 64))];
}

bool key_find(span name, const char *const *more, request_key *key) {
    for (int i = 0; i < N_KEYS; i++) {
        if (span_is(name, known_keys[i].name)) {
            *key = known_keys[i];
            key->bit = (key_set)1 << i;
            return true;
        }
    }
    for (; more && *more; more++) {
        if (span_is(name, *more)) {
            *key = (request_key)OPTION(*more);
            return true;
        }
    }
    return false;
}

hint key_hint(span name, const char *const *more) {
    /* What other tools call them, which no spelling check would find. */
    static const char *const synonyms[][2] = {
        {"epsilon", "tolerance"},
        {"tol", "tolerance"},
        {"theta", "tolerance"},
        {"max_iter", "max_iterations"},
        {"iterations", "max_iterations"},
        {"n_iterations", "max_iterations"},
        {"method", "algorithm"},
        {"discount_factor", "gamma"},
        {"terminal_states", "terminal"},
        {"target", "goal"},
        {"timeout", "time_limit"},
        {"map", "grid"},
        {"stages", "horizon"},
    };
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (span_is_any_case(name, synonyms[i][0]))
            return hint_of(label_of_name(synonyms[i][1], strlen(synonyms[i][1])));
    const char *names[N_KEYS + MOST_OPERATION_KEYS + 1] = {0};
    for (int i = 0; i < N_KEYS; i++)
        names[i] = known_keys[i].name;
    for (int i = 0; more && more[i] && i < MOST_OPERATION_KEYS; i++)
        names[N_KEYS + i] = more[i];
    hint nearest = hint_among(name, names);
    return *nearest.text ? nearest : (hint){"; remove it, or keep notes in \"description\""};
}

const char *key_as_given(key_set keys, const char *meaning) {
    for (; keys; keys &= keys - 1)
        if (strcmp(first_of(keys)->meaning, meaning) == 0)
            return first_of(keys)->name;
    return NULL;
}

const char *key_of_a_fixed_part(key_set keys) {
    for (; keys; keys &= keys - 1) {
        const request_key *key = first_of(keys);
        if (key->role != KEY_OPTION && strcmp(key->meaning, "rewards") != 0)
            return key->name;
    }
    return NULL;
}

void key_respell_pointer(key_set keys, mdpd_error *error) {
    /* The tables know their own names, and the one other key with several is gamma. */
    const char *name = key_as_given(keys, "gamma");
    if (name && error->code == MDPD_INVALID && strcmp(error->pointer, "/gamma") == 0)
        snprintf(error->pointer, sizeof error->pointer, "/%s", name);
}
