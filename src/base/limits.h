/* Every stated limit, with its reason. Those named DEFAULT_ have a flag. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#include <stddef.h>

/* ---- Models. Indices are 32 bits wide, with room left for the sink and for padding. */

#define LIMIT_STATES 1000000000u
#define LIMIT_ACTIONS 1000000000u
#define LIMIT_TRANSITIONS 2000000000u

/* Probabilities typed to six decimals pass; a forgotten outcome does not. */
#define LIMIT_PROBABILITY_SUM_ERROR 1e-5

/* Values stay this far below overflow, so that their sums and differences are finite too. */
#define LIMIT_VALUE 1e290

/* ---- Requests. */

/* Ample for 100 million transitions as npz, and within what the JSON parser can index. It is
 * lowered to fit the memory budget. */
#define DEFAULT_MAX_BODY ((size_t)2 << 30)

/* The deepest model form nests five levels. */
#define LIMIT_NESTING 32

/* An answer is built whole before it is sent. This holds 50 million states with their policy. */
#define DEFAULT_MAX_ANSWER ((size_t)2 << 30)

/* Seconds. A run that reaches it still returns its best answer, with a bound. */
#define DEFAULT_MAX_SOLVE_TIME 3600.0

/* Enough points for any plot. */
#define LIMIT_HISTORY 2000u

/* Each is recorded in every history entry; more than this cannot be plotted. */
#define LIMIT_TRACKED_STATES 1000u

/* ---- Formats. */

/* Room for a whole game board as a state's name; composing accents slows down on longer text. */
#define LIMIT_LABEL_BYTES 4096

/* As many as an Excel sheet has. */
#define LIMIT_COLUMNS 16384

/* A request has about 40 keys to choose from. */
#define LIMIT_NPZ_ARRAYS 64

/* The memory for labels and options, such as a name and an initial value for 25 million states. */
#define LIMIT_OPTION_BYTES ((size_t)4 << 30)

/* Stages are counted in 32 bits. The size of the answer is the limit that requests meet first. */
#define LIMIT_HORIZON 4000000000u

#endif
