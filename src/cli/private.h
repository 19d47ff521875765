/* A server for one program alone: its socket and its store lie in a new folder that no other user
 * can enter, and it ends with that program. */
#ifndef CLI_PRIVATE_H
#define CLI_PRIVATE_H

#include "cli/flags.h"

/* Makes the folder, and points the address and the store into it, whatever they were. From then
 * on, the end of standard input removes the folder and ends the process. */
bool private_begin(flags *given, mdpd_error *error);

/* Removes the folder, if there is one. */
void private_end(void);

#endif
