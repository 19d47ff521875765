/* The compiler runs the statements once, from the top, on values whose scalars are nodes of the
 * graph. Lists and loops exist only here. Private to this folder.
 *
 * After a fault `failed` is set and every call returns a harmless value, so only loops check it. */
#ifndef LANGUAGE_FORMULAS_COMPILER_H
#define LANGUAGE_FORMULAS_COMPILER_H

#include "base/buffer.h"
#include "language/formulas/syntax.h"

typedef enum value_kind {
    VALUE_UNSET,  /* an item of an array that no line has given yet */
    VALUE_SCALAR, /* `node` */
    VALUE_KEPT,   /* the next value of the variable `count`, which no line has given yet */
    /* Lists. Read them through value_count and value_item. */
    VALUE_ITEMS,  /* `count` of them */
    VALUE_ARRAY,  /* constants in `table` from the offset `node`, in `depth` dimensions */
    VALUE_RANGE,  /* `node`..`last` */
    VALUE_SPACED, /* `count` points from `node` to `last`, which are not both constant */
} value_kind;

typedef struct value {
    value_kind kind;
    expr_id node, last;
    uint32_t count;
    uint32_t depth; /* of lists within lists; 0 for a scalar */
    bool is_open;   /* an array that is being given piece by piece */
    union {
        struct {
            struct value *items;
            uint32_t room;
        };
        struct {
            const expr_table *table;
            const uint32_t *shape; /* `depth` lengths, of which `count` replaces the first */
        };
    };
} value;

typedef enum variable_role {
    ROLE_STAGE,
    ROLE_STATE,
    ROLE_ACTION,
    ROLE_DRAW,
    ROLE_COUNT
} variable_role;

/* Variables are in the order declared until the program is finished. */
typedef struct declared_variable {
    program_variable made;
    variable_role role;
    uint32_t next_line, read_line; /* where its next value was given, and read before that; or 0 */
    uint32_t start_line, start;
} declared_variable;

typedef struct binding {
    value now;
    value next, indices; /* for a state, in the same shape: its next value, and its variables */
} binding;

typedef struct compiler {
    const formulas *source;
    const json_t *parameters;
    program *model;
    expr_graph *graph;
    arena scratch;
    json_t *settings; /* for compiled_formulas.parameters */

    binding *bindings; /* one for each symbol */
    value locals[LIMIT_EXPRESSION_DEPTH];
    buffer variables, measures, options; /* declared_variable, program_measure, formulas_option */
    variable_set roles[ROLE_COUNT];
    source_place stage_place;
    program_measure by_time[2]; /* the lines for reward_rate and cost_rate; no name if absent */
    expr_id is_idle;            /* all the rates of a race are 0 */

    formulas_scenarios scenarios; /* in place of `parameters`, unless their count is 0 */
    buffer varied;                /* formulas_varied */

    const statement *line;
    const char *target_name; /* with its indices, such as "left[2]" */
    size_t steps;
    bool failed;
    mdpd_error *error;
} compiler;

static inline value scalar(expr_id node) {
    return (value){.kind = VALUE_SCALAR, .node = node};
}

static inline bool is_list(value item) {
    return item.kind >= VALUE_ITEMS;
}

static inline const expr_node *node_of(const compiler *c, expr_id id) {
    return expr_at(c->graph, id);
}

static inline uint32_t count_variables(const compiler *c) {
    return c->variables.length / sizeof(declared_variable);
}

static inline declared_variable *variable_at(const compiler *c, uint32_t index) {
    return (declared_variable *)c->variables.data + index;
}

/* ---- checks.c */

/* These keep the first fault, and return a harmless value. */
__attribute__((format(printf, 4, 5))) value
compiler_fail(compiler *c, mdpd_code code, source_place place, const char *format, ...);
#define refuse(c, place, ...) compiler_fail(c, MDPD_INVALID, place, __VA_ARGS__)
/* Notes a failure of memory if `ok` is false, and returns whether the compiler goes on. */
bool compiler_has_room(compiler *c, bool ok);
/* Counts against LIMIT_UNROLLING, and returns whether the compiler goes on. */
bool compiler_spend(compiler *c, double steps, source_place place);
/* Text that lasts as long as the program. */
__attribute__((format(printf, 2, 3))) const char *compiler_text(compiler *c, const char *format,
                                                                ...);

/* Such as `the name "wet"` or `a list`. */
label_text describe_value(const compiler *c, value item);
/* `what` is the subject of the message, such as "a size". */
expr_id need_scalar(compiler *c, value item, source_place place, const char *what);
expr_id need_number(compiler *c, value item, source_place place, const char *what);
/* Refuses a node that uses a variable of a role after `last`. */
void need_roles(compiler *c, expr_id node, variable_role last, source_place place,
                const char *what);
double need_constant(compiler *c, expr_id node, source_place place, const char *what);
/* A constant whole number from 0. */
double need_count(compiler *c, value item, source_place place, const char *what);
/* Whether one is a name and the other a number. A fault goes with either. */
bool types_clash(const compiler *c, expr_id a, expr_id b);

/* ---- lists.c */

/* Refuses what is not a list of a constant length. */
double value_count(compiler *c, value list, source_place place, const char *what);
/* `index` is below its count. */
value value_item(compiler *c, value list, uint32_t index);
/* A scalar, for a value that was not yet given. */
value value_settle(compiler *c, value item, const char *name, uint32_t index);
/* The item at a position that is known to be valid, or a fault. */
value value_pick(compiler *c, value list, expr_id position, source_place place);
value value_select(compiler *c, expr_id condition, value then, value otherwise, source_place place);
/* Room for `count` items, which list_finish makes ready for use. Empty after a fault. */
value list_start(compiler *c, double count, source_place place);
value list_finish(compiler *c, value list, source_place place);
/* `values` and `shape` must last as long as the program. */
value array_of(compiler *c, expr_type type, const double *values, const uint32_t *shape,
               uint32_t depth);
/* A searchable table of a list of constant scalars, or NULL if it is not one. */
const expr_table *list_as_domain(compiler *c, value list, source_place place);

/* ---- expressions.c */

value compile_expression(compiler *c, const syntax *expression);
expr_id compile_number(compiler *c, const syntax *expression, const char *what);
/* As a truth value. */
expr_id compile_condition(compiler *c, const syntax *expression, const char *what);
expr_id as_truth(compiler *c, expr_id number);

/* Calls `turn` for each turn of the clauses. With `guards`, an `if` may use variables, and `guard`
 * is then where the turn counts. */
typedef void loop_turn(compiler *c, const void *context, expr_id guard);
void run_clauses(compiler *c, const syntax *clause, bool guards, expr_id guard, loop_turn *turn,
                 const void *context);

/* ---- functions.c, and laws.c for the laws */

typedef struct builtin {
    const char *name, *usage;
    uint32_t least, most; /* arguments */
    value (*compile)(compiler *c, const syntax *call, int variant);
    int variant; /* an expr_op or a law_kind */
    bool is_law;
} builtin;

/* Ends with an empty one. */
extern const builtin builtins[];

value compile_law(compiler *c, const syntax *call, int kind);
value compile_race(compiler *c, const syntax *call, int unused);

/* ---- clock.c */

void note_duration(compiler *c, value given);
void note_reward_rate(compiler *c, value given, bool is_cost);
/* Turns the rates into the chances of each being the first. */
void note_race(compiler *c, const syntax *call, expr_id *rates, uint32_t count);
/* After the last line. */
void finish_clock(compiler *c);

/* ---- variables.c */

/* Its counter has these bounds, and is its value. NULL after a fault. */
declared_variable *add_variable(compiler *c, variable_role role, const char *name,
                                source_place place, double low, double high);
void compile_declaration(compiler *c);
void compile_next(compiler *c);
void compile_start(compiler *c);

/* ---- statements.c */

void compile_statement(compiler *c, const statement *line);
/* Evaluates the indices of the line's target, and sets `target_name`. Returns their number. */
uint32_t compile_target(compiler *c, uint32_t indices[LIMIT_NESTING]);
/* Sets one item of an array, which grows to hold it. */
void set_piece(compiler *c, value *array, const uint32_t *indices, uint32_t count, value item);

/* ---- parameters.c */

void check_parameters(compiler *c, const json_t *parameters);
/* What the request gives for the `param` line at hand. */
value value_of_parameter(compiler *c, const json_t *given, const char *name);
/* For the `param` line at hand: whether it differs between the scenarios. If not, `*given` is what
 * they all give, or NULL. */
bool parameter_varies(const compiler *c, const json_t **given);
/* Its value in the scenario that the stage stands for. */
value value_by_scenario(compiler *c);
/* Of a constant. NULL after a fault. */
json_t *json_of_value(compiler *c, value item, source_place place);

#endif
