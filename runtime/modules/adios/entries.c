/* The functions of ADIOS2 that are wrapped. A release need not have all of them. */
#include "core/adapters/entries.h"

#include "modules/adios/api.h"

#define WRAP(name, action) LK_ENTRY(lk_adios_adapter, "_ZN" LK_ADIOS_CORE name, action)

#define MODE "NS_4ModeE"
#define NAME "RK" LK_STRING_TYPE
#define VARIABLE "RNS0_8VariableIT_EE"
#define SELECTION "RKNS0_9SelectionE"
#define VECTOR(t) "RSt6vectorIS" t "_SaIS" t "_EE"

/* clang-format off */
#define PUT(type, mangled, rest, flags) \
    WRAP("6Engine3PutI" mangled "EE" rest, LK_ADIOS_PUT | (flags) | LK_ADIOS_##type << LK_ADIOS_TYPE_SHIFT)
#define GET(type, mangled, rest, flags) \
    WRAP("6Engine3GetI" mangled "EE" rest, LK_ADIOS_GET | (flags) | LK_ADIOS_##type << LK_ADIOS_TYPE_SHIFT)

#define TRANSFERS(type, mangled, name, t, vector) \
    PUT(type, mangled, "v" VARIABLE "PKS" t "_" MODE, 0) \
    PUT(type, mangled, "v" VARIABLE "RKS" t "_" MODE, 0) \
    PUT(type, mangled, "v" name "PKT_" MODE, LK_ADIOS_BY_NAME) \
    PUT(type, mangled, "v" name "RKT_" MODE, LK_ADIOS_BY_NAME) \
    GET(type, mangled, "v" VARIABLE "PS" t "_" MODE, 0) \
    GET(type, mangled, "v" VARIABLE "RS" t "_" MODE, 0) \
    GET(type, mangled, "v" VARIABLE VECTOR(t) MODE, LK_ADIOS_IN_VECTOR) \
    GET(type, mangled, "v" VARIABLE "PS" t "_" SELECTION MODE, LK_ADIOS_WITH_SELECTION) \
    GET(type, mangled, "v" VARIABLE VECTOR(t) SELECTION MODE, LK_ADIOS_WITH_SELECTION | LK_ADIOS_IN_VECTOR) \
    GET(type, mangled, "v" name "PT_" MODE, LK_ADIOS_BY_NAME) \
    GET(type, mangled, "v" name "RT_" MODE, LK_ADIOS_BY_NAME) \
    GET(type, mangled, "v" name "RSt6vectorIT_SaIS" vector "_EE" MODE, LK_ADIOS_BY_NAME | LK_ADIOS_IN_VECTOR)

/* Numbers can also be put into a span of the engine's buffer, and got as a block. */
#define OF_NUMBERS(type, mangled, t, variable, vector) \
    TRANSFERS(type, mangled, NAME, t, vector) \
    PUT(type, mangled, "RNS0_8VariableIT_E4SpanERS" variable "_bRKS" t "_", LK_ADIOS_WITHOUT_DATA) \
    GET(type, mangled, "PNS0_8VariableIT_E6BPInfoERS" variable "_" MODE, LK_ADIOS_WITHOUT_DATA)

LK_ADIOS_NUMBER_TYPES(OF_NUMBERS)
TRANSFERS(STRING, LK_STRING_TYPE, "RKS8_", "A", "C")
WRAP("6Engine3PutERNS0_14VariableStructEPKv" MODE, LK_ADIOS_PUT | LK_ADIOS_STRUCT << LK_ADIOS_TYPE_SHIFT)
WRAP("6Engine3GetERNS0_14VariableStructEPv" MODE, LK_ADIOS_GET | LK_ADIOS_STRUCT << LK_ADIOS_TYPE_SHIFT)

WRAP("2IO4OpenE" NAME MODE, LK_ADIOS_OPEN)
WRAP("2IO4OpenE" NAME MODE "NS_6helper4CommE", LK_ADIOS_OPEN)
WRAP("2IO4OpenE" NAME MODE "NS_6helper4CommEPKcm", LK_ADIOS_OPEN)
WRAP("2IO4OpenE" NAME "PKcm", LK_ADIOS_OPEN)
WRAP("6Engine5CloseEi", LK_ADIOS_CLOSE)
WRAP("6Engine9BeginStepEv", LK_ADIOS_BEGIN_STEP)

/* The rest are virtual. The loader fills the engines' tables of virtual functions with our entries. */
#define STEPS(class) \
    WRAP("6engine" class "9BeginStepENS_8StepModeEf", LK_ADIOS_BEGIN_STEP) \
    WRAP("6engine" class "7EndStepEv", LK_ADIOS_END_STEP)
#define READER(class) STEPS(class) WRAP("6engine" class "11PerformGetsEv", LK_ADIOS_PERFORM_GETS)
#define WRITER(class) \
    STEPS(class) WRAP("6engine" class "11PerformPutsEv", LK_ADIOS_PERFORM_PUTS) \
    WRAP("6engine" class "5FlushEi", LK_ADIOS_FLUSH)

READER("9BP3Reader")         WRITER("9BP3Writer")
READER("9BP4Reader")         WRITER("9BP4Writer")
READER("9BP5Reader")         WRITER("9BP5Writer")
READER("9SstReader")         WRITER("9SstWriter")
READER("9SscReader")         WRITER("9SscWriter")
READER("9MhsReader")         WRITER("9MhsWriter")
READER("10DaosReader")       WRITER("10DaosWriter")
READER("11HDF5ReaderP")      WRITER("11HDF5WriterP")
READER("12InlineReader")     WRITER("12InlineWriter")
READER("13DataManReader")    WRITER("13DataManWriter")
READER("16DataSpacesReader") WRITER("16DataSpacesWriter")
READER("14CampaignReader")   READER("16TimeSeriesReader")
WRAP("6engine9BP5Writer16PerformDataWriteEv", LK_ADIOS_FLUSH)
    /* clang-format on */
