/* Every constant that steers the solver, with its reason. No proof depends on any of them. Those
 * without a derivation were found by trial on the benchmark families.
 *
 * Work is counted in multiplications of a sweep on all cores: about three a nanosecond. */
#ifndef SOLVER_TUNING_H
#define SOLVER_TUNING_H

/* ---- Accuracy */

/* The default target is the smaller of this, and that share of the largest value. */
#define DEFAULT_ABSOLUTE_TOLERANCE 1e-6
#define DEFAULT_RELATIVE_TOLERANCE 1e-9
/* Where rounding keeps the bound from that, this share of the largest value is still `optimal`. */
#define LOOSEST_ACCURACY 1e-6
/* By default each state also settles to this share of the numbers that make up its value. */
#define STATE_ACCURACY 1e-8
/* The least fall that counts as progress towards that. Inexact steps can creep for ever. */
#define LEAST_SETTLING 0.01
/* Just above the subnormal numbers, which have no relative accuracy. */
#define NEGLIGIBLE 1e-300
/* Exits this close, as a share of their worth, count as alike. Tabulated laws are off by 1e-13. */
#define ALIKE_EXITS 1e-11
/* Each gains about as many digits as a double has, less those of the expected steps. */
#define MOST_REFINEMENTS 4
/* Within this many times the rounding, a residual that stops falling is rounding too. */
#define NEAR_FLOOR 1e3
/* Ties are broken exactly up to this many entries, where that takes about a millisecond. */
#define MOST_ENTRIES_FOR_EXACT_TIES 32768

/* ---- Answering a cancellation within a few milliseconds */

#define STATES_BETWEEN_CHECKS 8192
#define WORK_BETWEEN_CHECKS (1 << 21)

/* ---- Work that is cut in two for two cores, from the size at which that repays the hand-over */

#define LEAST_STATES_TO_HALVE 8000
#define LEAST_ENTRIES_TO_HALVE 50000

/* ---- The backup */

/* Entries a row, from which a test to skip it costs less than its sum; and entries in all, below
 * which they stay in the cache, where they are cheap to sum. */
#define LEAST_ROW_TO_ELIMINATE 6
#define LEAST_ENTRIES_TO_ELIMINATE (1 << 17)
/* Entries a state, from which keeping its action gap pays. */
#define LEAST_ENTRIES_A_GAP 40
/* Equal rows are looked for among this many pairs, and used if each serves that many. */
#define LEAST_PAIRS_TO_SHARE 4096
#define LEAST_PAIRS_A_ROW 8
/* Short rows are interleaved for so many stages, if that makes them at most that much larger. */
#define LEAST_STAGES_TO_INTERLEAVE 16
#define MOST_PADDING 2.0

/* ---- Components */

/* Small components are solved together, in groups that stay in the cache. A run of single states
 * ends a group once it would cost more to include than a new group does. */
#define GROUP_STATES 2048
#define GROUP_GAP 128
/* The history follows a group that holds one in this many of the states. */
#define MAIN_GROUP_PARTS 8
/* A small component takes one part in this many of the tolerance that its boundary has left. */
#define COMPONENTS_TO_SHARE 256
/* Rather than be solved again by Newton's method, it may take this many parts. */
#define SHARES_TO_SPARE 16
/* Newton's method, with its preparation and proof, costs about as much as this many sweeps. Their
 * pace is judged after the second number, or twice that in a small component, where they are cheap.
 */
#define MOST_SWEEPS 160
#define SWEEPS_TO_JUDGE 8
#define SMALL_COMPONENT 256
/* Sweeps with Anderson mixing. They start plain, and stay so while each leaves at most that share
 * of the change before it. A round is then several sweeps and a mix of the last few rounds. */
#define PLAIN_ROUNDS 4
#define QUICK_SWEEP 0.6
#define SWEEPS_A_MIX 2
#define MIXED_STEPS 6
#define MIXING_RIDGE 1e-9
/* Their pace is judged this often. It mostly picks up, so it is given up only if it would take a
 * few times what Newton's method does. */
#define ROUNDS_TO_JUDGE 16
#define MOST_MIXED_ROUNDS 640
/* The share of moves against a depth-first order, above which a breadth-first one is better. */
#define MESH_BACKFLOW 0.2
/* Their precision: finer, since they take on longer paths; but well above their own rounding. */
#define MIXED_QUANTA 8
#define LEAST_MIXED_QUANTUM (16 * 0x1p-53)
/* Entries a row. Where every step is random, values spread by diffusion, which sweeps follow too
 * slowly. That rules them out for the main component, unless it is tiny. */
#define MOSTLY_DETERMINISTIC 1.9
#define TINY_COMPONENT 16
/* A witness moves by quanta, which add up along a path. It takes no more passes than the sweeps
 * did, and a few. */
#define QUANTA_IN_A_BOUND 1024
#define LEAST_QUANTUM (NEGLIGIBLE / 1e6)
#define SPARE_WIDENINGS 8
/* States whose numbers are closer than this are in the cache together. */
#define NEAR_STATES 8192
/* The sweeps that guess each of them end at this share of the first change, or after so many. */
#define ROUGH_SWEEP_REDUCTION 0.1
#define MOST_ROUGH_SWEEPS 8
/* Visits, and more for each state, before sweeps of a graph give way to a search that needs the
 * predecessors. Finding those costs about as much. */
#define FREE_VISITS 256
#define MOST_VISITS_A_STATE 4
/* Most models have their end components by then, and do not pay for finding larger closed sets. */
#define PLAIN_COMPONENT_ROUNDS 6

/* ---- Newton's method */

/* In a step of modified policy iteration, as is usual. */
#define MODIFIED_SWEEPS 20
/* No inexact step leaves more than this share of its residual. */
#define ROUGHEST_REDUCTION 0.2
/* Steps without a new lowest residual that are normal even in a small model. */
#define LEAST_PATIENCE 5
/* The share of states that change their action in a backup, below which the policy is steady. */
#define STEADY_POLICY 0.005
/* Sweeps of the stages that fail to halve the residual, before they are given up. */
#define MOST_VAIN_SWEEPS 4
/* A sweep that cuts the changes to this share is followed by another. */
#define WORTH_SWEEPING_AGAIN 0.6
/* Damping, in steps: at first well above a walk through all states; at last as many as a double
 * can tell from no end. */
#define FIRST_DAMPING 1e4
#define FIRST_DAMPING_A_STATE 100.0
#define LEAST_DAMPING 1e15
/* A search for the gain is lost after this many rounds without a lower residual, at more damping
 * steps than this. It starts again from a slight discount, solved to this share of its values. */
#define LOST_ROUNDS 25
#define LOST_DAMPING 1e7
#define NEARLY_UNDISCOUNTED (1 - 1e-8)
#define RESTART_ACCURACY 1e-13
/* An exact step's values are off by about this share of their size. */
#define EXACT_STEP_NOISE 0x1p-49
/* A long row stays put too seldom for its self-loop to be worth finding. */
#define LONGEST_ROW_WITH_SELF_LOOP 32

/* ---- The choice of linear solver */

#define SMALL_WORK 3e6
/* Building incomplete factors and using them once; and a direct solve, apart from its fill. */
#define ILUT_WORK_A_LINK 30.0
#define ILUT_WORK_A_STATE 150.0
#define DIRECT_WORK_A_LINK 100.0
#define DIRECT_WORK_A_STATE 400.0
/* A band does this many multiplications in the time of the sparse LU's one; and its most takes some
 * tens of milliseconds. */
#define BAND_LEAD 2.0
#define BAND_WORK_A_STATE 100.0
#define MOST_BAND_WORK 2e8
/* The Newton steps that a whole solve takes: with factors, its first guess included; in stages or
 * with nothing to choose; and what is left when the direct solver takes over. */
#define STEPS_FACTORED 12
#define STEPS_IN_STAGES 3
#define DIRECT_STEPS 4
/* The work so far must be this many times what it takes to find the cost of a direct solve. */
#define SETBACK_PATIENCE 2
/* The sweeps that Richardson iteration needs for each step across the model. */
#define SWEEPS_TO_CROSS 25
/* States across, up to which the direct solver is as quick as any other. */
#define NARROW_WIDTH 8
/* Steps that count, from which it is the first choice there; and states up to which it always is.
 */
#define LONG_DISCOUNT 2000
#define MOST_STATES_ALWAYS_DIRECT 8
/* The same under a discount, where a full matrix takes some microseconds. Up to the second, that is
 * still quicker than incomplete factors. */
#define MOST_STATES_ALWAYS_DENSE 64
#define MOST_STATES_DENSE 128
/* Shares of a chain's moves that go against an order: below the first the states' numbers are one,
 * below the second substitution serves, and above the third the order tells nothing. */
#define NUMBERED_BACKFLOW 0.05
#define STAGED_BACKFLOW 0.15
#define USELESS_BACKFLOW 0.33

/* ---- The linear solvers */

/* Anderson mixing: the sweeps between mixes, and the share to which a mix must cut the residual's
 * sum of squares. Mixing may raise the largest entry for a while, but never by this factor. */
#define FIRST_WINDOW 2
#define LONGEST_WINDOW 4
#define WORTH_MIXING 0.7
#define LARGEST_GROWTH 1e3
/* Without rows. The sweeps for one direction of GCR at first and at most; and the cells that its
 * directions may hold, beyond the first. */
#define LEAST_FREE_WINDOW 4
#define LONGEST_FREE_WINDOW 4096
#define FREE_DIRECTION_CELLS 0x1p23
/* The share of the residual that a step leaves, until less than that share of the policy changes;
 * and the share above which a whole cycle of GCR was too slow. */
#define ROUGH_STEP 0.3
#define SETTLED_POLICY 0.03
#define SLOW_CYCLE 0.25
/* The work spent on the slowest policy's steps, where the costs bound those that count anyway. */
#define BACKUPS_TO_COUNT_STEPS 100
/* The search gives up after this many rounds that lower the residual by less than that share. */
#define FREE_PATIENCE 40
#define LEAST_PROGRESS 1e-4

/* GCR: the directions that it remembers, and the passes of substitution that it may take. */
#define MOST_DIRECTIONS 10
#define MOST_SUBSTITUTIONS 100
/* Incomplete LU drops links below a threshold times the strongest of their row. Below the last of
 * these, it no longer drops those between its halves. */
#define USUAL_THRESHOLD 0.04
#define LEAST_THRESHOLD 1e-20
#define LEAST_THRESHOLD_IN_SEGMENTS 1e-3
/* The share of rows that may change before incomplete factors are useless. */
#define STALE_ROWS 0.001
/* Factors may always have this many links, and so many more for each link of the chain. */
#define FREE_FILL 0x1p22
#define INCOMPLETE_FILL_A_LINK 16
#define EXACT_FILL_A_LINK 32
/* A smaller block is cheaper to eliminate in any order than to order. */
#define LEAST_STATES_TO_ORDER 24

/* ---- Witnesses for a shortest path */

/* A search that needs more rounds than the first, or a witness that needs more than the second,
 * more often means a plateau of ties than a slow policy. The third is for a last attempt. */
#define USUAL_ROUNDS 60
#define USUAL_WITNESS_ROUNDS 8
#define MOST_WITNESS_ROUNDS 100
/* The same for the steps that a witness counts. Above the second they are lost in rounding. */
#define USUAL_STEPS 1e8
#define MOST_STEPS 1e14
/* On a plateau, as shares of the largest value: the first cost that is put on each step, and the
 * bonus that makes room for rounding. One dose of the bonus counts for that many steps. */
#define FIRST_STEP_COST 1e-7
#define PLATEAU_BONUS (100 * 0x1p-53)
#define BONUS_STEPS 1e4
/* The sweeps that first raise the upper witness, and the rounds in which they double before it is
 * raised in coarser quanta. */
#define FIRST_RAISING_SWEEPS 32
#define CAREFUL_ROUNDS 8
/* Polishing takes a pair that gains this share of the value: more than an elimination loses in
 * practice, so that ties do not take turns. */
#define POLISH_MARGIN 1e-14
#define MOST_POLISH_ROUNDS 30
/* Up to this many states, an elimination costs about as little as a search. */
#define SMALL_ELIMINATION 4096

/* ---- Logit choice and uncertain probabilities */

/* A pair with no more probability is left out of a step's chain, and makes it no worse. */
#define LEAST_WEIGHT 1e-18
/* As LONG_DISCOUNT, where factors cost only their arithmetic. */
#define LONG_DISCOUNT_IN_ONE_PATTERN 10
/* No inexact step for logit choice leaves more than this share of its residual. */
#define ROUGHEST_SOFT_REDUCTION 0.02
/* While nature's rows change, their problem is solved to this share of the error that is left. */
#define ROUGH_ROWS 1e-3
/* Under the last rows, a chance is solved to this share of the tolerance. The error counts once for
 * each step of a run, so it must be far smaller. */
#define REACH_SHARE 1e-3
/* The differences of value that a robust witness takes for none, in the order tried, as shares of
 * its target; the least target that it aims for; and its bonus for a step, as a share of those. */
#define CLASS_WIDTHS 1e-4, 1e-6, 1e-2, 1, 1e2
#define LEAST_WITNESS_TARGET 1e-11
#define BONUS_A_WIDTH 0.125

/* ---- Visits and long-run shares (flow/) */

/* An iteration's multiplications wait for each other, so each costs this many of a factorisation.
 */
#define FLOW_ITERATION_COST 6.0
/* With the steps for its proof, a flow takes this many times its own iterations. Their pace is
 * trusted to foretell at most so many times what has been spent. */
#define FLOW_WORK_WITH_PROOF 1.5
#define FLOW_FORESIGHT 16.0
/* Ordering a chain whose jumps span all of it takes this many times more than a narrow one. */
#define WIDE_ORDERING_COST 3.0
/* The first residual aimed for: in a closed class, the target over this margin; else the least. */
#define FLOW_FIRST_ACCURACY ((interval){1e-11, 1e-7})
#define FLOW_ANCHOR_MARGIN 4.0
/* A step's cost is 1, and the true residual is at most twice the preconditioned one. */
#define FLOW_STEPS_RESIDUAL 0.3
#define FLOW_ROUNDS 8
#define SWEEP_WORK_A_STATE 2.0
/* Plain sweeps go on while each leaves less than this share of the residual. */
#define QUICK_SWEEP_PACE 0.15
/* Its residual falls unevenly: steps that it may go on without halving, and then as many again. */
#define BICGSTAB_PATIENCE 200
#define MOST_SMOOTHING_SWEEPS 512

#endif
