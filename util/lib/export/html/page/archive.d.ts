/* The data of an archive's page, from archive.c. Members in snake_case are as in the archive's JSON. */

interface JobSums extends Bytes {
    jobs: number; ranks: number; run_seconds: Amount; io_seconds: Amount; mpi_seconds: Amount; node_hours: Amount;
    io_node_hours: Amount;
}

interface Owner { uid: Amount; user: string | null; program: string | null }

/** A group has the members that its grouping goes by. */
interface GroupKeys extends Partial<Owner> { filesystem?: string | null }
interface JobGroup extends JobSums, GroupKeys {}

interface Grouping {
    /** The leaders by each measure come first. */
    groups: JobGroup[];
    others: JobSums; otherCount: number;
    /**
     * One for each of the first `namedSeries` groups, and one for all others if there are any. A point is a place in
     * `binStarts`, followed by the amounts of LOAD_MEASURES.
     */
    series: number[][][]; namedSeries: number;
}

/** The texts, `seconds` and `share` are those of the job that it costs most. */
interface FindingCost {
    kind: string; program: string | null; jobs: number; node_hours: number; title: string | null; log: string | null;
    seconds: Amount; share: Amount; culprit: string | null; site: string | null; text: string | null;
    remedy: string | null;
}

interface Medians extends Bytes { runs: number; seconds: Amount; io_seconds: Amount; mpi_seconds: Amount }

interface Slowdown extends Owner { ranks: Amount; since: number; node_hours: Amount; before: Medians; after: Medians }

/** A file system, a file or a folder. */
interface JobPlace extends Bytes { name: string | null; files: Amount; io_seconds: Amount }

/** It lacks the optional members if it left the index while the page was written. */
interface ArchivedJob extends Partial<Owner> {
    start: Amount; sums: JobSums; log?: string | null; command?: string | null; job_id?: Amount; nodes?: Amount;
    files?: Amount; finished?: Amount; interfaces?: string | null;
    filesystems: JobPlace[]; costliestFiles: JobPlace[];
    findings: { kind: string; title: string | null; culprit: string | null; seconds: Amount; share: Amount }[];
}

interface Archive {
    is_archive: true; version: string; input: string;
    /** The words of the command; null if they are too many. The options are names and values in turn. */
    inputs: string[] | null; options: string[] | null;
    total: JobSums; caveats: { kind: string; text: string; count: number }[];
    /** The first two are 0 if no job has a date. */
    firstStart: number; lastStart: number; undatedJobs: number;
    /** The bins in which any job ran. Each lasts `step` seconds. */
    binStarts: number[]; step: number;
    /** By user, by program and by file system. */
    groupings: Grouping[]; firstGrouping: number;
    findings: FindingCost[]; finding_count: number; slower: Slowdown[]; slower_count: number;
    /** The leaders by each measure come first. */
    jobs: ArchivedJob[];
}
