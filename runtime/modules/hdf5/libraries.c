#include "modules/hdf5/libraries.h"

bool lk_h5_examine(struct lk_library *common)
{
    struct lk_h5_api *api = &((struct lk_h5_library *)common)->api;
    bool is_complete = true;
#define FIND(type, name, parameters) api->name = lk_symbol_in(&common->object, #name);
#define REQUIRE(type, name, parameters) is_complete &= api->name != NULL;
    LK_H5_NEEDED(FIND)
    LK_H5_OPTIONAL(FIND)
    LK_H5_NEEDED(REQUIRE)
    int (*get_version)(unsigned *, unsigned *, unsigned *) = lk_symbol_in(&common->object, LK_H5_MARKER);
    unsigned major, minor, release;
    if (get_version(&major, &minor, &release) < 0)
        return false;
    uint64_t version = lk_library_set_version(common, major, minor, release);
    return is_complete && (api->H5Oget_info3 || api->H5Oget_info2) && version >= LK_VERSION(1, 10, 3) &&
           version < LK_VERSION(3, 0, 0);
}

struct lk_h5_tables *lk_h5_lock(struct lk_h5_library *library)
{
    uint64_t epoch = lk_library_lock(&library->common);
    /* The parent's maps may have been in the middle of a change, so they are not even freed. */
    if (LK_UNLIKELY(library->tables.epoch != epoch))
        library->tables = (struct lk_h5_tables){.epoch = epoch};
    return &library->tables;
}

struct lk_h5_error_state lk_h5_suppress_errors(const struct lk_h5_api *api)
{
    struct lk_h5_error_state errors = {.is_v2 = true};
    if (api->H5Eget_num(LK_H5_DEFAULT) > 0)
        errors.stack = api->H5Eget_current_stack();
    api->H5Eauto_is_v2(LK_H5_DEFAULT, &errors.is_v2);
    if (errors.is_v2) {
        api->H5Eget_auto2(LK_H5_DEFAULT, &errors.handler, &errors.context);
        api->H5Eset_auto2(LK_H5_DEFAULT, NULL, NULL);
    } else {
        api->H5Eget_auto1(&errors.handler, &errors.context);
        api->H5Eset_auto1(NULL, NULL);
    }
    return errors;
}

void lk_h5_restore_errors(const struct lk_h5_api *api, const struct lk_h5_error_state *errors)
{
    if (errors->is_v2)
        api->H5Eset_auto2(LK_H5_DEFAULT, errors->handler, errors->context);
    else
        api->H5Eset_auto1(errors->handler, errors->context);
    if (errors->stack > 0)
        api->H5Eset_current_stack(errors->stack);
    else
        api->H5Eclear2(LK_H5_DEFAULT);
}
