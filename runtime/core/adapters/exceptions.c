#include "core/adapters/exceptions.h"

#include "base/symbols.h"

#include <setjmp.h>
#include <stddef.h>

struct handler {
    jmp_buf landing;
    void *volatile exception;
};

static __thread struct handler *current_handler __attribute__((tls_model("initial-exec")));

/* The frames inside have run their destructors by the time that the unwinder comes here for the second time. */
LK_PERSONALITY(catch_all)
{
    if (actions & _UA_SEARCH_PHASE)
        return _URC_HANDLER_FOUND;
    if (!(actions & _UA_HANDLER_FRAME))
        return _URC_CONTINUE_UNWIND;
    current_handler->exception = exception;
    _longjmp(current_handler->landing, 1);
}

static __attribute__((noinline)) uint64_t call_in_handler_frame(uint64_t (*function)(const void *, const void *),
                                                                const void *first, const void *second)
{
    uint64_t result = function(first, second);
    LK_HAS_PERSONALITY(catch_all);
    return result;
}

/* As an empty `catch (...)` does, so that std::uncaught_exceptions is right again. */
static void destroy(void *exception)
{
    void *(*begin_catch)(void *) = lk_find_global_symbol("__cxa_begin_catch");
    void (*end_catch)(void) = lk_find_global_symbol("__cxa_end_catch");
    if (begin_catch && end_catch) {
        begin_catch(exception);
        end_catch();
    }
}

bool lk_call_catching(void *function, const void *first, const void *second, uint64_t *result)
{
    struct handler handler;
    current_handler = &handler;
    if (_setjmp(handler.landing)) {
        current_handler = NULL;
        destroy(handler.exception);
        return false;
    }
    *result = call_in_handler_frame(function, first, second);
    current_handler = NULL;
    return true;
}
