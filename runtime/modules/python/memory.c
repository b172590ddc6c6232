#include "modules/python/memory.h"

#include "base/system.h"
#include "core/process.h"
#include "core/sites/interpreters.h"
#include "core/system/sandbox.h"
#include "format/rows.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

enum { USUAL_OBJECT = 256 };

static void forget_pages(struct lk_safe_memory *memory)
{
    memset(memory->readable_pages, 0, sizeof memory->readable_pages);
}

void lk_safe_memory_begin(struct lk_safe_memory *memory, bool copies, bool goes_down, bool is_in_handler)
{
    memset(memory, 0, offsetof(struct lk_safe_memory, copy));
    memory->copies = copies;
    memory->goes_down = goes_down;
    if (is_in_handler)
        forget_pages(memory);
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
    /* A read that goes on where the last copy ended is of a long object. */
    bool goes_on = !memory->goes_down && address == memory->start + memory->size;
    uintptr_t page = address - address % LK_SMALLEST_PAGE,
              end = page + MIN(address - page + (goes_on ? sizeof memory->copy : USUAL_OBJECT), LK_SMALLEST_PAGE);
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
    forget_pages(memory);
    return view_page(memory, address);
}

bool lk_safe_memory_seek(struct lk_safe_memory *memory, uintptr_t address)
{
    if (memory->has_failed)
        return false;
    if (lk_range_holds(memory->static_data, address)) {
        memory->start = memory->static_data.start;
        memory->size = memory->static_data.end - memory->start;
        memory->bytes = (const uint8_t *)memory->start;
    } else {
        memory->has_failed = !(memory->copies ? copy_range : view_page)(memory, address);
    }
    return !memory->has_failed;
}

uint64_t lk_safe_number_by_bytes(struct lk_safe_memory *memory, uintptr_t address, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number |= (uint64_t)lk_safe_byte(memory, address + i) << 8 * i;
    return number;
}
