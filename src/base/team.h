/* Spare cores, lent to whoever has a large loop. The caller fixes the chunks, so the result does
 * not depend on how many threads joined in. */
#ifndef BASE_TEAM_H
#define BASE_TEAM_H

#include <stddef.h>

typedef void team_task(void *context, size_t chunk);

/* Runs task(context, c) for each c below `chunks`, in any order, and returns when all are done. */
void team_run(size_t chunks, team_task *task, void *context);

/* A thread that computes says so between these two, which nest; its core is then not lent. */
void team_enter(void);
void team_leave(void);

/* The default is every core that the process's affinity and control group allow. */
void team_set_cores(unsigned cores);
unsigned team_cores(void);

#endif
