#include "base/short_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool skip(const char **at, const char *text)
{
    bool matches = strncmp(*at, text, strlen(text)) == 0;
    *at += matches ? strlen(text) : 0;
    return matches;
}

/* What follows the bracket that closes the one at `at`; NULL if none does. Only brackets of that kind count. */
static const char *after_brackets(const char *at)
{
    char opening = *at, closing = opening == '<' ? '>' : opening == '(' ? ')' : ']';
    for (size_t depth = 0; *at; at++) {
        /* An expression among template arguments is in parentheses, and may hold < and >. */
        if (opening == '<' && *at == '(') {
            if (!(at = after_brackets(at)))
                return NULL;
            at--;
        } else if (*at == opening) {
            depth++;
        } else if (*at == closing && !--depth) {
            return at + 1;
        }
    }
    return NULL;
}

/* The length of the operator's name that starts at `at`, or 0. */
static size_t operator_length(const char *name, const char *at)
{
    const char *end = at;
    if ((at > name && !strchr(": ", at[-1])) || !skip(&end, "operator") || isalnum((unsigned char)*end) || *end == '_')
        return 0;
    if (!skip(&end, "()") && !skip(&end, "[]"))
        end += *end == ' ' ? strcspn(end, "(<") : strspn(end, "<>=!+-*/%&|^~,");
    return (size_t)(end - at);
}

static bool skip_noise(const char **at)
{
    return skip(at, "(anonymous namespace)::") || skip(at, "__cxx11::") || skip(at, "__1::");
}

static const char *after_qualifiers(const char *at)
{
    while (skip(&at, " const") || skip(&at, " volatile") || skip(&at, " &&") || skip(&at, " &"))
        continue;
    return at;
}

const char *lk_short_name(struct lk_arena *arena, const char *name)
{
    char *result = strstr(name, "::") || strpbrk(name, "<(") ? lk_arena_text(arena, name, strlen(name)) : NULL;
    if (!result || *name == '<' || strncmp(name, LK_PROBABLY, strlen(LK_PROBABLY)) == 0)
        return name;
    char *end = result;
    bool has_parameters = false;
    for (const char *at = name; *at;) {
        size_t kept = operator_length(name, at);
        if (kept) {
            end = mempcpy(end, at, kept);
            at += kept + (at[kept] == ' ' && at[kept + 1] == '<');
        } else if (skip_noise(&at)) {
            continue;
        } else if (*at == '<' || *at == '(' || strncmp(at, "[abi:", strlen("[abi:")) == 0) {
            bool are_parameters = *at == '(';
            if (!(at = after_brackets(at)))
                return name;
            at = are_parameters ? after_qualifiers(at) : at;
            has_parameters |= are_parameters;
        } else if (strncmp(at, " [clone ", strlen(" [clone ")) == 0) {
            if (!(at = after_brackets(at + 1)))
                return name;
        } else if (*at == ' ' && (has_parameters || (at[1] == '(' && !skip_noise(&(const char *){at + 1})))) {
            end = stpcpy(end, at);
            break;
        } else if (*at == ' ') {
            end = result; /* What came before is the return type. */
            at++;
        } else {
            *end++ = *at++;
        }
    }
    *end = '\0';
    return *result ? result : name;
}
