/* The server's log, on standard error. No caller ever waits for it to be written. */
#ifndef REPORT_LOG_H
#define REPORT_LOG_H

#include <stdbool.h>
#include <stdint.h>

typedef enum log_level {
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
} log_level;

extern const char *const log_level_names[]; /* ends with NULL */

/* Nothing is logged before this, or after log_stop, which writes what is left. */
bool log_start(log_level least, bool as_json);
void log_stop(void);

/* Give it no secret, and nothing from a request's body. */
__attribute__((format(printf, 2, 3))) void log_say(log_level level, const char *format, ...);

/* These are written as they are, so they must hold nothing that JSON would escape. */
typedef struct log_exchange {
    const char *request_id, *method, *route;
    const char *id; /* of the job or model; may be empty */
    unsigned status;
    uint64_t bytes_in, bytes_out;
    double seconds;
} log_exchange;

void log_request(const log_exchange *request);

/* Lines lost because nothing was reading standard error. */
uint64_t log_dropped_lines(void);

#endif
