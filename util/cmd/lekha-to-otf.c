#include "cmd/trace_export.h"
#include "export/traces.h"

static const struct lk_trace_command command = {
    "lekha-to-otf",
    "Writes the trace of a job or a workflow in the Open Trace Format 1, for ViTE and Vampir. It takes logs of\n"
    "lekha-run --trace, and Darshan logs with DXT.",
    "lekha-to-otf -o run.otf run.lekha",
    &lk_otf_format,
    lk_write_otf,
    true,
};

int main(int argc, char **argv)
{
    return lk_trace_main(&command, argc, argv);
}
