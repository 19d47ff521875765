#include "formats/rows/names.h"

#include "base/limits.h"
#include "formats/keys.h"
#include "formats/rows/words.h"
#include "formats/values.h"

#include <ctype.h>

const char *const column_names[COLUMN_COUNT] = {"state",       "action", "next",
                                                "probability", "reward", "done"};

static const column_meaning unknown = {COLUMN_UNKNOWN, RANK_NONE, false};

/* ---- Main names, in which letter case, spaces and punctuation do not matter. */

typedef struct letters {
    char text[32];
} letters;

static letters letters_of(span name) {
    letters plain = {""};
    for (size_t i = 0, count = 0; i < name.length && count + 1 < sizeof plain.text; i++)
        if (!strchr(" _-.", name.data[i]))
            plain.text[count++] = tolower((unsigned char)name.data[i]);
    return plain;
}

static column_meaning main_meaning(span name) {
    static const struct {
        const char *letters;
        column_role role;
        bool is_variant;
    } names[] = {
        {"state", COLUMN_STATE, false},      {"action", COLUMN_ACTION, false},
        {"next", COLUMN_NEXT, false},        {"nextstate", COLUMN_NEXT, false},
        {"prob", COLUMN_PROBABILITY, false}, {"probability", COLUMN_PROBABILITY, false},
        {"reward", COLUMN_REWARD, false},    {"rewards", COLUMN_REWARD, false},
        {"r", COLUMN_REWARD, false},         {"cost", COLUMN_REWARD, true},
        {"costs", COLUMN_REWARD, true},      {"done", COLUMN_DONE, false},
        {"terminated", COLUMN_DONE, false},
    };
    letters plain = letters_of(name);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(plain.text, names[i].letters) == 0)
            return (column_meaning){names[i].role, RANK_MAIN, names[i].is_variant};
    /* pandas saves a column that it read without a name as "Unnamed: 0". */
    bool is_unnamed = !*plain.text || span_starts_with(span_of(plain.text), "unnamed:");
    return is_unnamed ? (column_meaning){COLUMN_UNNAMED, RANK_NONE, false} : unknown;
}

/* ---- Loose names: every word must be known, and together their senses must make one role. */

enum {
    STATE = 1,
    FROM = 2,
    TO = 4,
    ACTION = 8,
    PROBABILITY = 16,
    COUNT = 32,
    REWARD = 64,
    COST = 128,
    DONE = 256,
    KNOWN = 512 /* every known word has this sense, and a filler no other */
};

static const struct {
    unsigned senses;
    const char *words;
} vocabulary[] = {
    {STATE, " state states s st obs observation observations "},
    {FROM, " from current cur curr source src start origin old prev previous initial 0 "},
    {TO,
     " to next new target dest destination dst end final succ successor resulting prime ' 1 2 "},
    {STATE | TO, " sp ns snext nexts sprime "},
    {ACTION, " action actions a act decision choice control "},
    {PROBABILITY, " probability probabilities prob probs proba pr p chance likelihood "},
    {COUNT, " count counts n frequency freq visits occurrences "},
    {REWARD, " reward rewards r rew rews "},
    {COST, " cost costs "},
    {DONE, " done dones terminated terminal terminals "},
    {0, " id idx index name label code is of t transition transitions trans immediate expected "},
};

static unsigned senses_of_word(const char *word, size_t length) {
    for (size_t i = 0; i < sizeof vocabulary / sizeof *vocabulary; i++)
        if (word_is_among(word, length, vocabulary[i].words))
            return vocabulary[i].senses | KNOWN;
    return 0;
}

/* Of known words that were run together, or 0. Short ones would be found in too much. */
static unsigned senses_of_run(const char *run) {
    for (size_t length = strlen(run); length >= 2; length--) {
        unsigned head =
            length > 2 || word_is_among(run, length, " id to ") ? senses_of_word(run, length) : 0;
        unsigned tail = !head ? 0 : run[length] ? senses_of_run(run + length) : KNOWN;
        if (tail)
            return head | tail;
    }
    return 0;
}

static column_meaning meaning_of_words(span name) {
    static const struct {
        unsigned needed, allowed;
        column_meaning meaning;
    } rules[] = {
        {STATE, FROM, {COLUMN_STATE, RANK_LOOSE, false}},
        {FROM, 0, {COLUMN_STATE, RANK_LOOSE, false}},
        {TO, STATE, {COLUMN_NEXT, RANK_LOOSE, false}},
        {ACTION, 0, {COLUMN_ACTION, RANK_LOOSE, false}},
        {PROBABILITY, 0, {COLUMN_PROBABILITY, RANK_LOOSE, false}},
        {PROBABILITY | TO, STATE, {COLUMN_PROBABILITY, RANK_LOOSE, false}},
        {COUNT, 0, {COLUMN_PROBABILITY, RANK_COUNT, true}},
        {REWARD, STATE | ACTION, {COLUMN_REWARD, RANK_LOOSE, false}},
        {COST, STATE | ACTION, {COLUMN_REWARD, RANK_LOOSE, true}},
        {DONE, 0, {COLUMN_DONE, RANK_LOOSE, false}},
    };
    name_words words = words_of(name);
    unsigned senses = 0;
    for (int i = 0; i < words.count; i++) {
        unsigned alone = senses_of_word(words.word[i], strlen(words.word[i]));
        unsigned more = alone ? alone : senses_of_run(words.word[i]);
        if (!more)
            return unknown;
        senses |= more & ~KNOWN;
    }
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if ((senses & ~rules[i].allowed) == rules[i].needed)
            return rules[i].meaning;
    return unknown;
}

static column_meaning own_meaning(span name, edition rules) {
    column_meaning meaning = main_meaning(name);
    if (meaning.role != COLUMN_UNKNOWN || rules < EDITION_2)
        return meaning;
    meaning = meaning_of_words(name);
    if (meaning.rank || before_brackets(name).length == name.length)
        return meaning;
    meaning = meaning_of_words(before_brackets(name));
    return meaning.role > COLUMN_NEXT ? meaning : unknown;
}

/* ---- The caller's choices. */

column_meaning column_of_key(span key) {
    column_meaning meaning = span_is(key, "count")
                                 ? (column_meaning){COLUMN_PROBABILITY, RANK_MAIN, true}
                                 : main_meaning(key);
    return meaning.rank ? (column_meaning){meaning.role, RANK_CHOSEN, meaning.is_variant} : unknown;
}

static bool is_same_meaning(column_meaning a, column_meaning b) {
    return a.rank && b.rank && a.role == b.role && a.is_variant == b.is_variant;
}

/* What `columns` gives for a meaning: a name, null, or NULL. */
static const json_t *choice_for(const column_naming *naming, column_meaning meaning) {
    const char *key;
    json_t *choice;
    json_object_foreach ((json_t *)naming->option, key, choice)
        if (is_same_meaning(column_of_key(span_of(key)), meaning))
            return choice;
    return NULL;
}

column_meaning column_named(const column_naming *naming, span name) {
    const char *key;
    json_t *choice;
    name = span_trim(name);
    json_object_foreach ((json_t *)naming->option, key, choice)
        if (json_is_string(choice) && span_is_any_case(name, json_string_value(choice)))
            return column_of_key(span_of(key));
    column_meaning meaning = own_meaning(name, naming->edition);
    return choice_for(naming, meaning) ? unknown : meaning;
}

bool column_is_declined(const column_naming *naming, const char *key) {
    return json_is_null(json_object_get(naming->option, key)) ||
           json_is_null(choice_for(naming, column_of_key(span_of(key))));
}

/* ---- Columns with no role. */

static further_role further_role_of(span name) {
    static const char *const also[FURTHER_MEASURE] = {
        [FURTHER_RATE] = " transitionrate ",
        [FURTHER_LOWER] = " lowerbound pmin probmin plower problower probabilitylower ",
        [FURTHER_UPPER] = " upperbound pmax probmax pupper probupper probabilityupper "};
    letters plain = letters_of(span_trim(name));
    further_role role = 0;
    while (role < FURTHER_MEASURE && !names_agree(span_trim(name), span_of(further_names[role])) &&
           !(also[role] && word_is_among(plain.text, strlen(plain.text), also[role])))
        role++;
    return role;
}

/* What `columns` gives for a further role: a name, null, or NULL. */
static const json_t *choice_for_further(const column_naming *naming, further_role role) {
    const char *key;
    json_t *choice;
    json_object_foreach ((json_t *)naming->option, key, choice)
        if (role != FURTHER_MEASURE && further_role_of(span_of(key)) == role)
            return choice;
    return NULL;
}

further_role column_further_role(const column_naming *naming, span name) {
    const char *key;
    json_t *choice;
    json_object_foreach ((json_t *)naming->option, key, choice)
        if (json_is_string(choice) && span_is_any_case(span_trim(name), json_string_value(choice)))
            return further_role_of(span_of(key));
    further_role role = further_role_of(before_brackets(name));
    return naming->edition < EDITION_2 || choice_for_further(naming, role) ? FURTHER_MEASURE : role;
}

static column_concern concern_of_words(const name_words *words) {
    static const char bookkeeping[] =
        " id idx index row line no nr key episode ep trajectory trial run seed note notes comment "
        "comments description remark remarks date timestamp version info ";
    static const char amounts[] =
        " cost reward revenue profit benefit penalt bonus payoff utilit qaly daly income loss gain "
        "price fee expens discount gamma duration sojourn delay time stage period epoch rate ";
    static const char times[] =
        " dt tau secs seconds mins minutes hrs hours days weeks months years elapsed ";
    int kept_books = 0, clocks = 0;
    bool names_an_amount = false, names_a_weight = strcmp(words->word[0], "t") == 0;
    for (int i = 0; i < words->count; i++) {
        size_t length = strlen(words->word[i]);
        names_an_amount |= word_is_among(words->word[i], length, times);
        kept_books += word_is_among(words->word[i], length, bookkeeping);
        clocks += word_is_among(words->word[i], length, " step timestep ");
        names_an_amount |= word_starts_with_any(words->word[i], amounts);
        names_a_weight |= word_starts_with_any(words->word[i], " weight prob ");
    }
    if (words->count == 0)
        return CONCERN_PLAIN;
    if (kept_books == words->count)
        return CONCERN_NONE;
    const char *last = words->word[words->count - 1];
    if (clocks && (clocks + kept_books == words->count || strcmp(words->word[0], "time") == 0))
        return CONCERN_CLOCK;
    if (word_is_among(last, strlen(last), bookkeeping) ||
        word_is_among(last, strlen(last), " name label code "))
        return CONCERN_LABEL;
    return names_an_amount ? CONCERN_AMOUNT : names_a_weight ? CONCERN_WEIGHT : CONCERN_PLAIN;
}

column_concern column_concern_of(const column_naming *naming, span name) {
    if (column_further_role(naming, name) != FURTHER_MEASURE)
        return CONCERN_FURTHER;
    column_meaning displaced = own_meaning(span_trim(name), naming->edition);
    if (displaced.role == COLUMN_DONE || displaced.rank == RANK_COUNT || span_is(name, "#"))
        return CONCERN_NONE;
    if (displaced.role <= COLUMN_NEXT || displaced.role == COLUMN_REWARD)
        return displaced.role == COLUMN_REWARD ? CONCERN_AMOUNT : CONCERN_LABEL;
    name_words words = words_of(name);
    return concern_of_words(&words);
}

bool column_is_dismissed(const column_naming *naming, span name) {
    return json_is_object(naming->option) && column_further_role(naming, name) == FURTHER_MEASURE &&
           column_named(naming, name).role != COLUMN_REWARD;
}

bool column_suggests_an_end(span name) {
    static const char *const stems[] = {"done", "termin", "final", "finish", "absorb", "stop"};
    letters plain = letters_of(name);
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
        if (strstr(plain.text, stems[i]))
            return true;
    return word_starts_with_any(plain.text, " end isend ") ||
           *hint_among(name, (const char *[]){"done", "terminated", NULL}).text;
}

const char *column_suggests_a_setting(span name) {
    static const struct {
        const char *names, *advice;
    } settings[] = {
        {" period epoch cycle t step timestep ", "give columns.stage=NAME if it is the stage"},
        {" dt tau sojourn sojourntime holdingtime ",
         "give columns.duration=NAME if it is the time that a step takes"},
        {" discount discountfactor discountrate gamma ",
         "a discount is an option, and one that varies by row is a duration"},
        {" l1radius ",
         "the radius is an option; for sets that differ by row, give lower and upper"},
    };
    letters plain = letters_of(span_trim(before_brackets(name)));
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (word_is_among(plain.text, strlen(plain.text), settings[i].names))
            return settings[i].advice;
    return NULL;
}

bool column_suggests_a_mask(span name) {
    static const char stems[] = " allow disallow avail unavail feasib infeasib valid invalid legal "
                                "illegal admiss permit forbid enabled disabled mask ";
    name_words words = words_of(name);
    for (int i = 0; i < words.count; i++)
        if (word_starts_with_any(words.word[i], stems))
            return true;
    return false;
}

/* ---- The option. */

static bool check_choice(const json_t *option, span key, const json_t *choice,
                         const char *const *operation_keys, mdpd_error *error) {
    const path *place = PATH_KEY(PATH("columns"), key);
    if (!json_is_string(choice) && !json_is_null(choice))
        return refuse_value(choice, place, "the name of a column, or null", error);
    if (!column_of_key(key).rank && further_role_of(key) == FURTHER_MEASURE &&
        !key_find(key, operation_keys, &(request_key){0}))
        return fail_in(error, place,
                       "the keys of \"columns\" are mdpd's names, and its values yours: state, "
                       "action, next, probability, count, reward, cost, done, a column such as "
                       "duration, or a key of the "
                       "request, but not %s",
                       span_quoted(key).text);
    const char *other;
    json_t *value;
    json_object_foreach ((json_t *)option, other, value)
        if (!span_is(key, other) && json_is_string(value) && json_equal(value, choice))
            return fail_in(error, place, "%s cannot be both %s and \"%s\"",
                           span_quoted(value_span(choice)).text, span_quoted(key).text, other);
    return true;
}

bool columns_check_option(const json_t *option, const char *const *operation_keys,
                          mdpd_error *error) {
    if (!json_is_object(option) && json_array_size(option) < 2)
        return refuse_value(option, PATH("columns"),
                            "a list of the columns' names, or an object such as {\"reward\": "
                            "\"profit\"}",
                            error);
    if (json_object_size(option) > LIMIT_PARTS)
        return fail_at(error, "/columns", "\"columns\" has more keys than mdpd has names");
    for (size_t i = 0; i < json_array_size(option); i++)
        if (!json_is_string(list_at(option, i)))
            return refuse_value(list_at(option, i), PATH_INDEX(PATH("columns"), i), "a name",
                                error);
    const char *key;
    json_t *choice;
    json_object_foreach ((json_t *)option, key, choice)
        if (!check_choice(option, span_of(key), choice, operation_keys, error))
            return false;
    return true;
}
