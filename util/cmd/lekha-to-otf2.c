#include "cmd/trace_export.h"
#include "export/traces.h"

static const struct lk_trace_command command = {
    "lekha-to-otf2",
    "Writes the trace of a job or a workflow in the Open Trace Format 2, for Vampir and others. It takes logs of\n"
    "lekha-run --trace, and Darshan logs with DXT.",
    "lekha-to-otf2 -o run.otf2 run.lekha",
    &lk_otf2_format,
    lk_write_otf2,
    false,
};

int main(int argc, char **argv)
{
    return lk_trace_main(&command, argc, argv);
}
