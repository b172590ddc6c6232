/* An assignment as an entry of a new program's environment: its bytes and a checksum, in hexadecimal. */
#include "core/workers/workers.h"
#include "format/hash.h"

#include <string.h>

struct checked_assignment {
    struct lk_assignment assignment;
    uint64_t checksum;
};

static const char digits[] = "0123456789abcdef";

/* A program with a log of its own gets another checksum, and so ignores the regions of this run. */
static uint64_t checksum_of(const struct lk_assignment *assignment)
{
    return lk_hash(assignment, sizeof *assignment, lk_run.header->family);
}

bool lk_assignment_write(char *entry)
{
    if (!lk_process.has_joined)
        return false;
    struct checked_assignment checked;
    lk_worker_assign(&checked.assignment);
    if (!checked.assignment.region && !lk_has_published_stacks())
        return false;
    checked.checksum = checksum_of(&checked.assignment);
    char *out = stpcpy(entry, LK_ASSIGNMENT_VARIABLE "=");
    for (const uint8_t *byte = (const uint8_t *)&checked; byte < (const uint8_t *)(&checked + 1); byte++) {
        *out++ = digits[*byte >> 4];
        *out++ = digits[*byte & 15];
    }
    *out = '\0';
    return true;
}

bool lk_assignment_read(struct lk_assignment *assignment)
{
    const char *text = lk_variable(LK_ASSIGNMENT_VARIABLE);
    struct checked_assignment checked;
    if (!text || strspn(text, digits) != 2 * sizeof checked)
        return false;
    for (uint8_t *byte = (uint8_t *)&checked; byte < (uint8_t *)(&checked + 1); byte++, text += 2)
        *byte = (uint8_t)((strchr(digits, text[0]) - digits) << 4 | (strchr(digits, text[1]) - digits));
    if (checked.checksum != checksum_of(&checked.assignment))
        return false;
    *assignment = checked.assignment;
    return true;
}
