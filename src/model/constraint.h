#ifndef MODEL_CONSTRAINT_H
#define MODEL_CONSTRAINT_H

#include "base/limits.h"

#include <stdint.h>

/* Limits on a measure's value from the start. A side that is open is infinite. */
typedef struct constraint {
    uint32_t measure;
    double at_least, at_most;
} constraint;

/* They have at most LIMIT_CONSTRAINTS sides together. */
typedef struct constraint_list {
    constraint items[LIMIT_CONSTRAINTS];
    uint32_t count;
} constraint_list;

#endif
