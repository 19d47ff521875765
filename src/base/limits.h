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

/* However many rounded probabilities a row has, a wider gap is more likely a lost outcome. */
#define LIMIT_ROUNDED_SUM_ERROR 0.05

/* Whole counts add up exactly to here, and their products with rewards stay finite. */
#define LIMIT_COUNT_SUM 0x1p53

/* Misspelt states that are named, and the letters compared to find them: about a millisecond. */
#define LIMIT_LOOKALIKES 10u
#define LIMIT_LOOKALIKE_EFFORT 200000u

/* Values stay this far below overflow, so that their sums and differences are finite too. */
#define LIMIT_VALUE 1e290

/* A duration other than 0, and the sum of a pair's rates, lie between this and its inverse, so that
 * the ratio of any two is far from overflow and underflow. */
#define LIMIT_TIME 1e100

/* The share by which a generator's diagonal may miss the sum of its row's other rates. That allows
 * for numbers printed to three digits, but not for a matrix that is transposed. */
#define LIMIT_GENERATOR_ERROR 1e-2

/* ---- Formulas. */

/* State variables, action variables and draws together, after arrays are unrolled. A multiple of
 * 64. No more than 53 state variables can have two values each. */
#define LIMIT_VARIABLES 256u

/* The product of the states' domains, of which `require` or `only_reachable` may keep a part. A
 * state's place in it is computed in doubles. */
#define LIMIT_STATE_CODES 0x1p53

/* Combinations that `require` is tried on, after bounds have ruled out the rest: some ten seconds.
 */
#define LIMIT_TRIED_STATES 1e10

/* Operations in one step, after loops are unrolled; and the turns of all those loops, which take a
 * fraction of a second. Data belongs in parameters, which count towards neither. */
#define LIMIT_EXPRESSION_NODES 1000000u
#define LIMIT_UNROLLING 10000000u

/* Brackets and operators within each other. The parser and the compiler recurse this deep. */
#define LIMIT_EXPRESSION_DEPTH 200u

/* The values of one draw, as for a Poisson mean of a billion or a geometric one of 100,000. */
#define LIMIT_LAW_VALUES 4000000u

/* The actions of one state, and the combinations of draws that one action must tell apart. They are
 * held at once, each with every value that is still needed, and those numbers have a limit too. */
#define LIMIT_JOINT_VALUES 20000000u
#define LIMIT_JOINT_CELLS 4e7

/* The cases of one variable that a factored model evaluates: about a minute of work. */
#define LIMIT_FACTORED_CASES 2e10

/* An endless law stops where less than this is left. */
#define LIMIT_LAW_TAIL 1e-14

/* A value counts as the member of a domain that is this near, so that 0.1 + 0.2 finds 0.3. */
#define LIMIT_DOMAIN_ERROR 1e-9

/* ---- PRISM and JANI. They share the limits above on variables, operations and unrolling. */

/* Tools write a conjunction of n terms as n levels. The compilers recurse this deep. */
#define LIMIT_NETWORK_DEPTH 4000u

/* Of the JSON, each level of which takes at most two of those. */
#define LIMIT_JANI_NESTING 2000

/* Values tried in the search for initial states: a few seconds of work. */
#define LIMIT_TRIED_INITIAL_VALUES 500000000u

/* A variable with more values than this, and than there are states, is described by fewer. */
#define LIMIT_LISTED_RANGE 4096u

/* ---- The server. */

/* Of the container's or the machine's memory; the rest is for the kernel's buffers and caches. */
#define DEFAULT_MEMORY_SHARE 0.8

/* Of --memory, this much and a share are set aside for code, stacks, connections and the database
 * drivers, which the budget does not see. */
#define LIMIT_MEMORY_SET_ASIDE ((size_t)16 << 20)
#define LIMIT_MEMORY_SET_ASIDE_SHARE (1.0 / 32)
#define LIMIT_LEAST_MEMORY ((size_t)32 << 20)

/* Shares of the budget. Reading a body takes at least twice its size again; bodies together must
 * leave room to read one of them; and idle stored models give way to requests that need the room.
 */
#define LIMIT_BODY_SHARE (1.0 / 3)
#define LIMIT_ALL_BODIES_SHARE (1.0 / 2)
#define LIMIT_CACHED_MODELS_SHARE (1.0 / 2)

/* The cache is searched from end to end. */
#define LIMIT_CACHED_MODELS 256u

/* Requests that may wait for a worker: a burst of small ones drains in well under a second. */
#define DEFAULT_QUEUE 512u

/* A request up to this size is tried for this much processor time while the workers are held up.
 * Such a body is read in a third of that time. */
#define LIMIT_TRIAL_BYTES ((size_t)4 << 20)
#define LIMIT_TRIAL_SECONDS 0.05
/* A shorter trial comes first, so that a burst of long requests delays a tiny one by little. */
#define LIMIT_FIRST_TRIAL_SECONDS 0.002

/* Full queues and event streams, which may take half, still leave room for probes. It is lowered to
 * fit the limit on open files and the memory set aside. */
#define DEFAULT_MAX_CONNECTIONS 4096u
#define LIMIT_WAITING_SHARE (7.0 / 8)

/* Of --cores and --workers, each of which is a thread: more than any one machine has. */
#define LIMIT_THREADS 4096u

/* For a request's line and headers, and then each read of its body. libmicrohttpd clears it between
 * requests, so more would slow small ones. */
#define LIMIT_CONNECTION_MEMORY ((size_t)32 << 10)
/* A private server has few connections, and this takes a quarter off a large upload. */
#define LIMIT_PRIVATE_CONNECTION_MEMORY ((size_t)128 << 10)

/* Seconds in which a client must send its headers, and over which a body or an answer must move at
 * LIMIT_LEAST_RATE bytes a second, which a dial-up modem manages. */
#define DEFAULT_CLIENT_TIMEOUT 20.0
#define LIMIT_LEAST_RATE 4096

/* While uploads are being refused for want of room, one that holds room must come fast enough to
 * fill it in this many seconds. */
#define LIMIT_CROWDED_UPLOAD_SECONDS 600.0

/* Seconds for which the rest of a refused body is read and dropped, so that its sender can finish
 * and read the refusal. */
#define LIMIT_DISCARD_SECONDS 30.0

/* Seconds that requests get to finish on SIGTERM: within Kubernetes' 30. Jobs get less, since they
 * run again elsewhere or later. */
#define DEFAULT_DRAIN_TIMEOUT 25.0
#define LIMIT_JOB_DRAIN_SECONDS 3.0

/* ---- Jobs and the store. */

/* The queue is counted every second, which takes milliseconds at this length. */
#define DEFAULT_MAX_JOBS 10000u

/* Stored models and the bodies of unfinished jobs, which are never dropped: 25 of the largest. */
#define DEFAULT_MAX_STORED ((size_t)50 << 30)

/* Finished jobs go, oldest first, after a week or to stay within five of the largest answers. */
#define DEFAULT_KEEP_FOR (7 * 24 * 3600.0)
#define DEFAULT_KEEP_BYTES ((size_t)10 << 30)

/* Seconds. With the time to notice, a dead replica's jobs run again within 15. */
#define DEFAULT_LEASE 10.0

/* One or two deaths of the server may be bad luck. */
#define LIMIT_JOB_ATTEMPTS 3

/* Answers held in memory while the store is full or away, before no more jobs are started. */
#define LIMIT_UNSTORED_OUTCOMES 4u

/* Free disk that new jobs and models may not use, kept for answers and deletions. */
#define LIMIT_DISK_RESERVE ((size_t)64 << 20)

/* With one more that listens, eight replicas fit in PostgreSQL's default of 100. */
#define LIMIT_DATABASE_CONNECTIONS 10u

/* No statement moves more than a mebibyte, so one that takes this many seconds has stalled. */
#define LIMIT_DATABASE_SECONDS 10.0

/* Entries in a page of a list. */
#define LIMIT_PAGE_USUAL 50
#define LIMIT_PAGE 1000

/* Bytes: room for a UUID or a hash with any prefix. */
#define LIMIT_IDEMPOTENCY_KEY 255u

/* Bytes of a title that lists show: a few lines. */
#define LIMIT_TITLE 512u

/* The upgrade from store format 1 parses a body for its title only up to this size, which takes a
 * fraction of a second. */
#define LIMIT_UPGRADE_TITLE_BODY ((size_t)64 << 20)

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

/* ---- Analysis. The defaults here yield to options of the request. */

/* A standard error of 1% of the spread; and, at the limit, of 0.03%. Every return is kept. */
#define DEFAULT_EPISODES 10000u
#define LIMIT_EPISODES 10000000u

/* Episodes times their most steps: some minutes of work if none ends early. */
#define LIMIT_SIMULATED_STEPS 1e11

/* A discounted episode runs until later rewards count for this little, within reason. */
#define DEFAULT_LAST_DISCOUNT 1e-6
#define DEFAULT_MOST_STEPS 200000u
#define DEFAULT_UNDISCOUNTED_STEPS 10000u

/* Trajectories are for looking at. */
#define DEFAULT_TRAJECTORIES 3u
#define LIMIT_TRAJECTORIES 1000u
#define LIMIT_TRAJECTORY_MOVES 1000u

/* Every thousandth from 0 to 1. */
#define LIMIT_GAMMAS 1001u

/* The width of a switch's bracket. Much below the limit, no bound could tell its ends apart. */
#define DEFAULT_RESOLUTION 1e-6
#define LIMIT_RESOLUTION 1e-12

/* Solves spent on narrowing: by default as many as fit this many transitions, which narrows every
 * switch of a small model, and at least enough for one. */
#define DEFAULT_REFINEMENT_WORK 2e6
#define DEFAULT_LEAST_REFINEMENTS 20u
#define DEFAULT_MOST_REFINEMENTS 2000u
#define LIMIT_REFINEMENTS 100000u
/* Transitions that a sweep may go through to bound states of small value, where scaling the values
 * has not: about a quarter of a second. */
#define OWN_SCALE_WORK 5e7

/* States named in one switch. The policies in the results have the rest. */
#define LIMIT_LISTED_CHANGES 100u

/* Limits on measures in one request. The solves that they take grow about as their square. */
#define LIMIT_CONSTRAINTS 64u

/* Corners of a frontier: enough for a smooth plot; and, at the limit, some minutes of solves. */
#define DEFAULT_CORNERS 200u
#define LIMIT_CORNERS 100000u

/* Iterations of Q-learning: by default as many as fit this many transitions, about a second. */
#define DEFAULT_LEARNING_WORK 2e8
#define DEFAULT_LEAST_LEARNING 100u
#define DEFAULT_MOST_LEARNING 10000u

/* ---- Batches. */

/* A Monte Carlo study's draws. At a kilobyte an answer, they fill half of DEFAULT_MAX_ANSWER. */
#define LIMIT_SCENARIOS 1000000u

/* The first of a share starts cold, and a crash loses no finished share. */
#define LIMIT_SCENARIOS_IN_A_SHARE 32u

/* ---- Formats. */

/* Room for a whole game board as a state's name; composing accents slows down on longer text. */
#define LIMIT_LABEL_BYTES 4096

/* As many as an Excel sheet has. */
#define LIMIT_COLUMNS 16384

/* Beside the reward. Each takes as much memory as that, and a solve of its own to report. */
#define LIMIT_MEASURES 64

/* A request has about 40 keys to choose from. */
#define LIMIT_NPZ_ARRAYS 64

/* A label or a variable takes a few hundred bytes of it. Its tree is outside the memory budget. */
#define LIMIT_UMB_INDEX_BYTES (1 << 20)

/* Files and form fields: about one for each key. */
#define LIMIT_PARTS 64

/* The memory for labels and options, such as a name and an initial value for 25 million states. */
#define LIMIT_OPTION_BYTES ((size_t)4 << 30)

/* Stages are counted in 32 bits. The size of the answer is the limit that requests meet first. */
#define LIMIT_HORIZON 4000000000u

#endif
