/* Runs the passes, from the values of the next states back to the action or to the states. */
#ifndef SOLVE_FACTORED_TABLES_H
#define SOLVE_FACTORED_TABLES_H

#include "base/buffer.h"
#include "solve/factored/passes.h"
#include "solver/control.h"

typedef struct table_runner {
    const model_factors *model;
    control *control; /* NULL, or what may stop a long run */
    pass_list passes;
    buffer values[2], marks[2]; /* for tables, in turn */
    buffer gathered, offsets;   /* tiles, or the whole input of a pass that has none */
} table_runner;

typedef struct table_run {
    const double *values; /* one a state */
    double scale;         /* times those */
    double at_end;        /* the value of the sink, after scaling */
    double pay;           /* as in layer_work, and so are the next two */
    tie_rule ties;
    bool is_strict;
    uint32_t end; /* the passes to run */
} table_run;

/* Both are false when out of memory. Close it either way. */
bool table_runner_open(table_runner *runner, const model_factors *model, uint32_t n_states);
/* This is false too once it is stopped. `made` lasts until the next run, and has no marks if there
 * is nothing to choose. */
bool run_tables(table_runner *runner, table_run run, lane_table *made);
void table_runner_close(table_runner *runner);

#endif
