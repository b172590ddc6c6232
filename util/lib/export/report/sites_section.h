/* Call sites in the text report, in its JSON and as folded stacks. docs/call-sites.md shows them. */
#ifndef LK_EXPORT_REPORT_SITES_SECTION_H
#define LK_EXPORT_REPORT_SITES_SECTION_H

#include "export/report/json.h"
#include "export/report/text.h"

/* The sites of I/O, and then those of MPI. For a log without stacks, the second are those of lk_show_top_mpi_sites. */
lk_text_section lk_show_sites;
lk_json_section lk_json_sites;

#endif
