/* PAPI, but with presets that are derived from software events. Those of real machines need hardware counters. */
#include <papi.h>
#include <string.h>

static const struct {
    const char *name, *derivation, *postfix, *second;
} presets[] = {
    {"SUM", "DERIVED_ADD", "", "perf::MINOR-FAULTS"},
    {"NONE", "DERIVED_SUB", "", "perf::PAGE-FAULTS"},
    {"MIXED", "DERIVED_POSTFIX", "N0|8|*|N1|2|/|-|", "perf::PAGE-FAULTS"},
    {"UNDEFINED", "DERIVED_POSTFIX", "N0|N0|N1|-|/|", "perf::PAGE-FAULTS"},
    {"RATE", "DERIVED_PS", "", "perf::PAGE-FAULTS"},
};

int PAPI_event_name_to_code(const char *name, int *code)
{
    for (int i = 0; i < (int)(sizeof presets / sizeof *presets); i++)
        if (strcmp(name, presets[i].name) == 0)
            return *code = PAPI_PRESET_MASK | i, PAPI_OK;
    return PAPI_ENOEVNT;
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info)
{
    *info = (PAPI_event_info_t){.count = 2, .name = {"perf::PAGE-FAULTS"}};
    stpcpy(info->derived, presets[code & PAPI_PRESET_AND_MASK].derivation);
    stpcpy(info->postfix, presets[code & PAPI_PRESET_AND_MASK].postfix);
    stpcpy(info->name[1], presets[code & PAPI_PRESET_AND_MASK].second);
    return PAPI_OK;
}
