#include "modules/python/memory.h"

#include "base/system.h"
#include "core/process.h"
#include "core/sites/interpreters.h"
#include "core/system/sandbox.h"
#include "core/unwind/readable.h"
#include "format/rows.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

enum { USUAL_OBJECT = 256 };

void lk_safe_memory_begin(struct lk_safe_memory *memory, bool copies, bool goes_down)
{
    memset(memory, 0, offsetof(struct lk_safe_memory, copy));
    memory->copies = copies;
    memory->goes_down = goes_down;
}

static bool view_page(struct lk_safe_memory *memory, uintptr_t address)
{
    uintptr_t page = address - address % LK_SMALLEST_PAGE;
    uintptr_t *known = &memory->readable_pages[page / LK_SMALLEST_PAGE % LK_COUNT_OF(memory->readable_pages)];
    if (!page || (*known != page && !lk_is_readable((const void *)page, 1)))
        return false;
    memory->start = *known = page;
    memory->size = LK_SMALLEST_PAGE;
    memory->bytes = (const uint8_t *)page;
    return true;
}

/* Where the kernel or a filter refuses the call, pages are checked instead. */
static bool copy_range(struct lk_safe_memory *memory, uintptr_t address)
{
    uintptr_t page = address - address % LK_SMALLEST_PAGE,
              end = page + MIN(address - page + USUAL_OBJECT, LK_SMALLEST_PAGE);
    uintptr_t start = memory->goes_down ? end - MIN(end - page, sizeof memory->copy) : address;
    struct iovec to = {memory->copy, end - start}, from = {(void *)start, end - start};
    bool were_optional = lk_sandbox_set_calls_optional(true);
    long copied = LK_SYS(process_vm_readv, lk_thread.id, &to, 1, &from, 1, 0);
    lk_sandbox_set_calls_optional(were_optional);
    memory->start = start;
    memory->size = (uintptr_t)MAX(copied, 0);
    memory->bytes = memory->copy;
    if (copied > 0 || copied == -EFAULT)
        return copied == (long)to.iov_len;
    memory->copies = false;
    return view_page(memory, address);
}

bool lk_safe_memory_seek(struct lk_safe_memory *memory, uintptr_t address)
{
    memory->has_failed = memory->has_failed || !(memory->copies ? copy_range : view_page)(memory, address);
    return !memory->has_failed;
}

__attribute__((no_sanitize_thread)) uint64_t lk_safe_number(struct lk_safe_memory *memory, uintptr_t address,
                                                            size_t size)
{
    uint64_t number = 0;
    uintptr_t at = address - memory->start;
    if (size == sizeof number && address % sizeof number == 0 && at < memory->size && memory->size - at >= size) {
        __builtin_memcpy(&number, memory->bytes + at, sizeof number);
        return number;
    }
    for (size_t i = 0; i < size; i++)
        number |= (uint64_t)lk_safe_byte(memory, address + i) << 8 * i;
    return number;
}
