/* The handlers that routes.c lists. */
#ifndef HTTP_ENDPOINTS_ENDPOINTS_H
#define HTTP_ENDPOINTS_ENDPOINTS_H

#include "http/exchange.h"

/* Fills the reply, or returns false with the exchange's error set. */
typedef bool handler(exchange *call);

handler handle_operation, handle_progress;
handler handle_add_job, handle_list_jobs, handle_get_job, handle_get_result, handle_cancel_job,
    handle_delete_job, handle_job_events;
handler handle_add_model, handle_list_models, handle_get_model, handle_delete_model;
handler handle_index, handle_web_file, handle_description, handle_list_examples, handle_example;
handler handle_health, handle_readiness, handle_metrics;

#endif
