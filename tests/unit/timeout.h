#ifndef UNIT_TIMEOUT_H
#define UNIT_TIMEOUT_H

/* In seconds, and the same for every suite. When a test with an earlier deadline starts beside one
 * with a later, Criterion's runner loses the later one's record, and LeakSanitizer fails the run.
 */
#define TEST_TIMEOUT 1200

#endif
