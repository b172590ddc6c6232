#include "job/job_id.h"

#include "format/hash.h"
#include "format/rows.h"

#include <string.h>

#define DECIMAL "0123456789"
#define HEXADECIMAL DECIMAL "abcdef"
#define BASE_58 "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
#define HOOKED_F "\xc6\x92"

/* A hash of this many bits is exact in a double, and so in JSON. */
enum { HASH_BITS = 53 };

const char *lk_job_id_text(const struct lk_settings *settings)
{
    static const char *const variables[] = {"LEKHA_JOBID",  "SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID",  "LSB_JOBID",
                                            "COBALT_JOBID", "FLUX_JOB_ID",  "PJM_JOBID",   "OAR_JOB_ID", "JOB_ID"};
    const char *text = settings->job_id_variable ? lk_variable(settings->job_id_variable) : NULL;
    for (size_t i = 0; !text && i < LK_COUNT_OF(variables); i++)
        text = lk_variable(variables[i]);
    return text;
}

/* Reads digits of an alphabet up to the end of the text or one of `stops`. Returns -1 if that is no 63-bit number. */
static int64_t decode(const char *text, const char *alphabet, const char *stops)
{
    size_t length = strcspn(text, stops);
    int64_t number = length && strspn(text, alphabet) == length ? 0 : -1;
    for (size_t i = 0; i < length && number >= 0; i++)
        if (__builtin_mul_overflow(number, (int64_t)strlen(alphabet), &number) ||
            __builtin_add_overflow(number, strchr(alphabet, text[i]) - alphabet, &number))
            return -1;
    return number;
}

/* Four groups of four hexadecimal digits, with dots between them. */
static int64_t decode_dotted(const char *text)
{
    char digits[sizeof "0123456789abcdef"] = "";
    if (strlen(text) != strlen("0123.4567.89ab.cdef") || text[4] != '.' || text[9] != '.' || text[14] != '.')
        return -1;
    for (size_t group = 0; group < 4; group++)
        memcpy(digits + 4 * group, text + 5 * group, 4);
    return decode(digits, HEXADECIMAL, "");
}

/* Flux's RFC 19 defines the encodings. A plain "f" is too common a start to be taken for Flux's in another's id. */
static int64_t decode_flux(const char *text)
{
    if (strncmp(text, HOOKED_F, strlen(HOOKED_F)) == 0)
        return decode(text + strlen(HOOKED_F), BASE_58, "");
    if (strncmp(text, "0x", strlen("0x")) == 0)
        return decode(text + strlen("0x"), HEXADECIMAL, "");
    if (*text == 'f' && strcmp(text, lk_variable("FLUX_JOB_ID") ?: "") == 0)
        return decode(text + 1, BASE_58, "");
    return decode_dotted(text);
}

int64_t lk_job_id_number(const char *text)
{
    if (!text)
        return -1;
    int64_t number = decode_flux(text);
    /* A server's name, an array index or a component may follow the number. */
    if (number < 0)
        number = decode(text, DECIMAL, ".[_+@ \t\r\n");
    return number >= 0 ? number : (int64_t)(lk_name_id(text) >> (64 - HASH_BITS));
}
