/* TAU's metadata. It looks like XML, but its bytes need not be UTF-8, so that no XML library would take it. */
#include "formats/tau/run.h"

#include "format/hash.h"

/* Consumes the entity at the start of `rest` and returns its character. An unknown one stays as it is. */
static char take_entity(struct lk_slice *rest)
{
    static const struct {
        const char *text;
        char meaning;
    } entities[] = {{"&amp;", '&'},   {"&lt;", '<'},   {"&gt;", '>'},   {"&quot;", '"'},
                    {"&apos;", '\''}, {"&#xa;", '\n'}, {"&#xA;", '\n'}, {"&#10;", '\n'}};
    for (size_t i = 0; i < LK_COUNT_OF(entities); i++)
        if (lk_slice_take(rest, entities[i].text))
            return entities[i].meaning;
    return *rest->at++;
}

/* Consumes the CDATA section at the start of `rest` and copies it, with its brackets if `whole`. */
static bool take_section(struct lk_slice *rest, bool whole, struct lk_buffer *room)
{
    const char *end = lk_slice_find(*rest, "]]>"), *first = rest->at + (whole ? 0 : strlen("<![CDATA["));
    if (!end)
        return false;
    rest->at = end + strlen("]]>");
    lk_buffer_add(room, first, (size_t)((whole ? rest->at : end) - first));
    return true;
}

/* A value that nests elements is kept as the markup that it is. */
bool lk_tau_parse_text(struct lk_slice *rest, const char *closing, struct lk_buffer *room, struct lk_slice *text)
{
    room->size = 0;
    for (size_t depth = 0;;) {
        const char *plain = rest->at;
        while (rest->at < rest->end && *rest->at != '<' && *rest->at != '&' && *rest->at)
            rest->at++;
        lk_buffer_add(room, plain, (size_t)(rest->at - plain));
        if (rest->at == rest->end || !*rest->at)
            return false;
        if (!depth && lk_slice_take(rest, closing))
            break;
        if (lk_slice_starts_with(*rest, "<![CDATA[")) {
            if (!take_section(rest, depth > 0, room))
                return false;
            continue;
        }
        depth += lk_slice_starts_with(*rest, "<attribute>") || lk_slice_starts_with(*rest, "<array_element>");
        depth -=
            depth && (lk_slice_starts_with(*rest, "</attribute>") || lk_slice_starts_with(*rest, "</array_element>"));
        char next = *rest->at == '&' && !depth ? take_entity(rest) : *rest->at++;
        lk_buffer_add(room, &next, 1);
    }
    if (!lk_buffer_add(room, "", 1) || room->failed)
        return false;
    *text = lk_slice_of((const char *)room->bytes);
    return true;
}

static void parse_number(int64_t *field, const char *value)
{
    struct lk_slice slice = lk_slice_of(value);
    lk_slice_take_integer(&slice, field);
}

static void set_thread_field(struct lk_tau_thread *thread, const char *key, const char *value)
{
    if (strcmp(key, "Starting Timestamp") == 0)
        parse_number(&thread->start, value);
    else if (strcmp(key, "Ending Timestamp") == 0)
        parse_number(&thread->end, value);
    else if (strcmp(key, "pid") == 0)
        parse_number(&thread->pid, value);
    else if (strcmp(key, "Hostname") == 0)
        thread->host = value;
    else if (strcmp(key, "Executable") == 0)
        thread->executable = value;
    else if (strcmp(key, "Command Line") == 0)
        thread->command = value;
    else if (strcmp(key, "TAU Version") == 0)
        thread->version = value;
}

/* Until lk_tau_finish, the row's `process` is the thread's number in the run. Each metric repeats the keys. */
static void add_entry(struct lk_tau_run *run, size_t thread, const char *key, const char *value)
{
    struct lk_catalog *catalog = &run->log->catalog;
    size_t count = run->metadata_keys.count;
    ssize_t number = lk_index_add(&run->metadata_keys, lk_key_pair(thread, lk_name_id(key)));
    if (!lk_tau_check(run, number >= 0) || (size_t)number < count)
        return;
    struct lk_metadata_row row = {0, (int64_t)thread, lk_tau_thread_at(run, thread)->tid.thread, key, value};
    if (!lk_tau_check(run, lk_catalog_add(catalog, LK_TABLE(metadata), &row)))
        return;
    set_thread_field(lk_tau_thread_at(run, thread), key, LK_CATALOG_ROWS(catalog, metadata)[number].value);
    run->fingerprint = lk_hash(value, strlen(value), run->fingerprint);
}

/* An attribute set inside a timer may come many times. Its context is appended to the key, to keep them apart. */
static bool take_context(struct lk_tau_run *run, struct lk_slice *rest)
{
    static const char *const parts[][3] = {{"<timer_context>", "</timer_context>", " : "},
                                           {"<call_number>", "</call_number>", " #"},
                                           {"<timestamp>", "</timestamp>", " @"}};
    for (size_t i = 0; i < LK_COUNT_OF(parts); i++) {
        struct lk_slice text;
        if (!lk_slice_take(rest, parts[i][0]))
            continue;
        if (!lk_tau_parse_text(rest, parts[i][1], &run->value, &text))
            return false;
        text = lk_slice_trim(text);
        run->key.size--;
        lk_buffer_add(&run->key, parts[i][2], strlen(parts[i][2]));
        lk_buffer_add(&run->key, text.at, lk_slice_size(text));
        lk_buffer_add(&run->key, "", 1);
    }
    return !run->key.failed;
}

static bool take_attribute(struct lk_tau_run *run, size_t thread, struct lk_slice *rest)
{
    struct lk_slice key, value = lk_slice_of("");
    if (!lk_slice_take(rest, "<attribute>") || !lk_slice_take(rest, "<name>") ||
        !lk_tau_parse_text(rest, "</name>", &run->key, &key) || !take_context(run, rest))
        return false;
    if (lk_slice_take(rest, "<value>") && !lk_tau_parse_text(rest, "</value>", &run->value, &value))
        return false;
    lk_slice_take(rest, "<value/>");
    if (!lk_slice_take(rest, "</attribute>"))
        return false;
    add_entry(run, thread, (const char *)run->key.bytes, value.at);
    return true;
}

bool lk_tau_parse_metadata(struct lk_tau_run *run, size_t thread, struct lk_slice *rest)
{
    bool is_valid = true;
    while (is_valid && !lk_slice_take(rest, "</metadata>"))
        is_valid = take_attribute(run, thread, rest);
    lk_tau_check(run, !run->key.failed && !run->value.failed);
    return is_valid;
}
