/* A long list of actions as JSON. A policy by stage can be most of a request's time. */
#ifndef FORMATS_ANSWER_LONG_POLICY_H
#define FORMATS_ANSWER_LONG_POLICY_H

#include "formats/answer/answer.h"

/* Writes the value of a member of SHAPE_ACTION. False, with nothing written, where it is too short
 * to gain, an action's text is too long, or memory is short. */
bool write_long_policy(writer *out, const answer_parts *whole, const member_data *data);

#endif
