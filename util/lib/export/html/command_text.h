/* A job's command in a page's list of jobs. */
#ifndef LK_EXPORT_HTML_COMMAND_TEXT_H
#define LK_EXPORT_HTML_COMMAND_TEXT_H

#include "export/report/json.h"

/* However long the commands of a list are, this many at its head stay whole, up to this length. */
enum { LK_LEADERS_WITH_WHOLE_COMMANDS = 14, LK_MAX_WHOLE_COMMAND = 16384 };

/* Writes the member `command`. Unless it is to stay whole, a long one loses its middle, as other texts do. */
static inline void lk_json_command(struct lk_json *json, const char *command, bool stays_whole)
{
    stays_whole = stays_whole && command && strlen(command) <= LK_MAX_WHOLE_COMMAND;
    (stays_whole ? lk_json_string : lk_json_short_string)(json, "command", command);
}

#endif
