/* What the page needs to write the command for a closer page. */
#include "export/html/contents.h"
#include "query/views.h"

#include <string.h>

enum { MAX_LIST_BYTES = 20000 };

void lk_json_words(struct lk_json *json, const char *key, const char *const *words, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += strlen(words[i]) + 1;
    if (bytes > MAX_LIST_BYTES) {
        lk_json_string(json, key, NULL);
        return;
    }
    lk_json_array(json, key);
    for (size_t i = 0; i < count; i++)
        lk_json_string(json, NULL, words[i]);
    lk_json_end_array(json);
}

static void put_list(struct lk_json *json, const char *key, const struct lk_buffer *words)
{
    lk_json_words(json, key, LK_ITEMS(*words, const char *), LK_ITEM_COUNT(*words, const char *));
}

void lk_json_request(struct lk_json *json, const struct lk_page_request *request)
{
    const struct lk_selection *selection = request->selection;
    lk_json_object(json, "request");
    lk_json_words(json, "inputs", (const char *const *)request->inputs, request->input_count);
    put_list(json, "paths", &selection->paths);
    put_list(json, "modules", &selection->module_lists);
    lk_json_bool(json, "hasComponents", selection->components.size);
    lk_json_array(json, "ranks");
    LK_EACH(const struct lk_rank_range, range, selection->ranks)
        lk_json_numbers(json, NULL, (double[]){(double)range->first, (double)range->last}, 2);
    lk_json_end_array(json);
    lk_json_end_object(json);
}
