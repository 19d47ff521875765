/* Everything that can be decided from a request's headers, before any work is done for it. */
#ifndef HTTP_SCREEN_H
#define HTTP_SCREEN_H

#include "http/exchange.h"

/* Finds its route and its body's length. False, with its error set, if it is refused. */
bool screen_request(exchange *call, const char *version);

/* For a route that takes no body. A short one, such as "{}", is let by. */
bool screen_unwanted_body(exchange *call, uint64_t length);

#endif
