#include "language/ops.h"

#include "base/vector.h"
#include "language/kernel.h"

#include <math.h>

/* ---- Operations with no vector form. */

static inline double finite_or_fault(double x) {
    return fabs(x) < INFINITY ? x : NAN;
}

/* Whole numbers below 2^52 divide exactly enough for the floor; others need the true remainder. */
static inline bool divides_plainly(double a, double b) {
    return fabs(a) < 0x1p52 && fabs(b) < 0x1p52 && a == floor(a) && b == floor(b) && b != 0;
}

static inline double modulo(double a, double b) {
    if (divides_plainly(a, b))
        return a - floor(a / b) * b;
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline double floor_divide(double a, double b) {
    return divides_plainly(a, b) ? floor(a / b) : nearbyint((a - modulo(a, b)) / b);
}

/* C's pow gives 1 for NaN ** 0 and 1 ** NaN, which would lose a fault. */
static inline double power(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : finite_or_fault(pow(a, b));
}

static inline bool is_near(double x, double member) {
    return fabs(x - member) <= LIMIT_DOMAIN_ERROR + 0x1p-50 * fabs(member);
}

static inline double position(const expr_table *table, double x) {
    const double *sorted = table->sorted;
    size_t rank = position_at_most(sorted, table->count, x);
    rank += rank + 1 < table->count && sorted[rank + 1] - x < x - sorted[rank];
    if (!is_near(x, sorted[rank]))
        return NAN;
    return table->rising ? table->rising[rank] : rank;
}

static inline double look_up_pair(const tabulation *known, double a, double b) {
    bool is_inside = a >= 0 && a < known->count[0] && b >= 0 && b < known->count[1];
    return is_inside ? known->table.values[(int64_t)(a * known->stride + b)] : NAN;
}

/* ---- Vector forms, as macros: a function that passed vectors would depend on the processor's
 * calling convention. A comparison gives all ones where it holds, and all ones is a NaN. */

typedef int64_t quad_bits __attribute__((vector_size(32), aligned(8), may_alias));

#define ALL(x) ((quad){x, x, x, x})
#define BITS(x) ((quad_bits)(x))
#define SIGN BITS(ALL(-0.0))
#define CHOOSE(mask, yes, no) ((quad)((BITS(mask) & BITS(yes)) | (~BITS(mask) & BITS(no))))
#define FAULT_WHERE(mask, x) ((quad)(BITS(mask) | BITS(x)))
#define IS_FAULT(x) BITS((x) != (x))
#define TRUTH(mask) ((quad)(BITS(mask) & BITS(ALL(1.0))))
#define COMPARISON(holds) FAULT_WHERE(IS_FAULT(a) | IS_FAULT(b), TRUTH(holds))
#define ABS(x) ((quad)(BITS(x) & ~SIGN))
/* Adding 2^52 rounds to even. From there up, every double is whole. */
#define SHIFT(x) ((quad)((BITS(x) & SIGN) | BITS(ALL(0x1p52))))
#define ROUND(x) CHOOSE(ABS(x) < ALL(0x1p52), ((x) + SHIFT(x)) - SHIFT(x), x)
#define IS_OFF(x, whole) BITS(ABS((x) - (whole)) > ALL(LIMIT_DOMAIN_ERROR))

#define GROUP(index) (*(const quad *)(in[index].data + (i & in[index].mask)))
#define LANE(index) (in[index].data[i & in[index].mask])

/* The rest are statements that set `out` from a, b and c. */
#define EACH_GROUP(...)                                                                            \
    for (size_t i = 0; i < lanes; i += LANE_GROUP) {                                               \
        __attribute__((unused)) const quad a = GROUP(0), b = GROUP(1), c = GROUP(2);               \
        quad out;                                                                                  \
        __VA_ARGS__;                                                                               \
        *(quad *)(result + i) = out;                                                               \
    }                                                                                              \
    break

#define EACH_LANE(formula)                                                                         \
    for (size_t i = 0; i < lanes; i++) {                                                           \
        __attribute__((unused)) const double a = LANE(0), b = LANE(1);                             \
        result[i] = (formula);                                                                     \
    }                                                                                              \
    break

VECTORISED void op_apply(expr_op op, const expr_table *table, const operand *operands,
                         double *result, size_t lanes) {
    const operand in[] = {operands[0], operands[1], operands[2]};
    switch (op) {
    case OP_CONSTANT: /* a copy */
    case OP_VARIABLE:
    case OP_FAULT:
        EACH_GROUP(out = a);
    case OP_NEGATE:
        EACH_GROUP(out = ALL(0.0) - a);
    case OP_ABS:
        EACH_GROUP(out = ABS(a));
    case OP_FLOOR:
        EACH_GROUP(out = ROUND(a), out -= TRUTH(out > a));
    case OP_CEIL:
        EACH_GROUP(out = ROUND(a), out += TRUTH(out < a));
    case OP_ROUND:
        EACH_GROUP(out = ROUND(a));
    case OP_SQRT:
        EACH_LANE(sqrt(a));
    case OP_EXP:
        EACH_LANE(finite_or_fault(exp(a)));
    case OP_LOG:
        EACH_LANE(a > 0 ? finite_or_fault(log(a)) : NAN); /* libm is slow to fail */
    case OP_SIN:
        EACH_LANE(sin(a));
    case OP_COS:
        EACH_LANE(cos(a));
    case OP_WHOLE:
        EACH_GROUP(out = ROUND(a),
                   out = FAULT_WHERE(IS_OFF(a, out) | BITS(ABS(a) > ALL(0x1p53)), out));
    case OP_LOOKUP: {
        const double *values = table->values, count = table->count;
        EACH_LANE(a >= 0 && a < count ? values[(int64_t)a] : NAN);
    }
    case OP_POSITION:
        if (table->values) {
            EACH_LANE(position(table, a));
        } else {
            const quad low = ALL(table->low), high = ALL(table->high);
            EACH_GROUP(
                out = ROUND(a),
                out = FAULT_WHERE(IS_OFF(a, out) | BITS(out < low) | BITS(out > high), out - low));
        }
    case OP_INDEX:
        EACH_GROUP(out = ROUND(a),
                   out = FAULT_WHERE(IS_OFF(a, out) | BITS(out < ALL(0.0)) | BITS(out >= b), out));
    case OP_ADD:
        EACH_GROUP(out = a + b);
    case OP_SUBTRACT:
        EACH_GROUP(out = a - b);
    case OP_MULTIPLY:
        EACH_GROUP(out = a * b);
    case OP_DIVIDE:
        EACH_GROUP(out = FAULT_WHERE(b == ALL(0.0), a / b));
    case OP_FLOOR_DIVIDE:
        EACH_LANE(floor_divide(a, b));
    case OP_MODULO:
        EACH_LANE(modulo(a, b));
    case OP_POWER:
        EACH_LANE(power(a, b));
    case OP_MIN:
        EACH_GROUP(out = FAULT_WHERE(IS_FAULT(b), CHOOSE(b < a, b, a)));
    case OP_MAX:
        EACH_GROUP(out = FAULT_WHERE(IS_FAULT(b), CHOOSE(b > a, b, a)));
    case OP_LESS:
        EACH_GROUP(out = COMPARISON(a < b));
    case OP_LESS_EQUAL:
        EACH_GROUP(out = COMPARISON(a <= b));
    case OP_EQUAL:
        EACH_GROUP(out = COMPARISON(a == b));
    case OP_NOT_EQUAL:
        EACH_GROUP(out = COMPARISON(a != b));
    case OP_AND:
        EACH_GROUP(out = FAULT_WHERE(IS_FAULT(a), CHOOSE(a == ALL(0.0), a, b)));
    case OP_OR:
        EACH_GROUP(out = CHOOSE(a == ALL(0.0), b, a));
    case OP_TABULATED: {
        const tabulation known = *(const tabulation *)table;
        EACH_LANE(look_up_pair(&known, a - known.first[0], b - known.first[1]));
    }
    case OP_SELECT:
        EACH_GROUP(out = FAULT_WHERE(IS_FAULT(a), CHOOSE(a == ALL(0.0), c, b)));
    }
}

double op_apply_once(const expr_node *node, const double *operands) {
    double groups[3][LANE_GROUP], result[LANE_GROUP];
    operand in[3];
    for (int i = 0; i < 3; i++) {
        for (int lane = 0; lane < LANE_GROUP; lane++)
            groups[i][lane] = i < op_arity(node->op) ? operands[i] : 0;
        in[i] = (operand){groups[i], 0};
    }
    op_apply(node->op, node->table, in, result, LANE_GROUP);
    return result[0];
}
