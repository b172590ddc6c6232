/* The reports' sections on waiting in MPI and on calls in flight. */
#ifndef LK_EXPORT_REPORT_MPI_SECTIONS_H
#define LK_EXPORT_REPORT_MPI_SECTIONS_H

#include "export/report/json.h"
#include "export/report/text.h"

lk_text_section lk_show_communication, lk_show_in_flight;
lk_json_section lk_json_communication, lk_json_in_flight;

#endif
