/*
 * The page's data. Members in snake_case are the report's JSON (docs/reference/formats.md), abridged. Those in
 * camelCase, and the grids, come from the C files beside this folder.
 * Times are seconds, and a pair is what was read and what was written.
 */

/** null if the log does not record it; read_data.js makes that of the JSON's -1. */
type Amount = number | null;

interface Bytes { bytes_read: Amount; bytes_written: Amount }

/** The classes that are not null add up to the run time. */
interface Elapsed {
    read: Amount; write: Amount; sync: Amount; metadata: Amount; mpi: Amount; startup: Amount; cpu: Amount;
    cpu_wait: Amount; other: Amount;
}

/** The rank counts within its job. */
interface Load { rank: Amount; io_seconds: Amount; mpi_seconds: Amount; elapsed: Elapsed }

interface Ending { exit_status: Amount; signal: Amount }

/** Where a job lies on the axes that all jobs share. The leading ones of several jobs have their layers. */
interface Placement { number: number; delay: number; firstRank: number; layers?: Layer[] }

/** read_data.js adds the placement. */
interface Job extends Bytes, Placement, Ending {
    has_ranks: boolean; first_failed: (Ending & { rank: Amount; pid: Amount }) | null;
    log: string | null; component: string; command: string | null; source: string | null; job_id: Amount; start: Amount;
    run_seconds: Amount; ranks: number; active_ranks: Amount; most_io: Load; most_mpi: Load; mean: Load;
}

/** read_data.js adds the number, by which they are in order of start. */
interface Component extends Bytes {
    number: number; name: string; jobs: number; ranks: number; run_seconds: Amount; io_seconds: Amount;
    mpi_seconds: Amount; time_is_estimated: boolean; covers_whole_run: boolean; elapsed: Elapsed;
}

interface Evidence {
    type: "file" | "file_group" | "folder" | "mpi_call" | "dataset" | "call_site";
    name: string; place: string | null; seconds: Amount; id: string | null; files?: number; is_estimate?: boolean;
}

interface Finding {
    title: string; text: string; remedy: string; component: string; job: number; jobs: number; seconds: Amount;
    share: Amount; saving_seconds: Amount; is_estimate: boolean; cause: Amount; numbers: Record<string, Amount | undefined>;
    culprit_count: number; culprits: Evidence[]; file_groups: Evidence[]; datasets: Evidence[]; call_sites: Evidence[];
}

interface Cost { calls: number; total_seconds: number }

interface FileGroup extends Bytes {
    name: string; component: string; files: number; seconds: Amount; total_seconds: Amount; calls: Amount;
    metadata_calls: Amount; ranks: Amount;
}

interface Lookups extends Cost {
    folder: string; component: string; seconds: Amount; failed_calls: number; kinds: Record<string, Cost>;
    not_found: string[];
}

interface Variable extends Bytes {
    name: string; file: string | null; files: number; component: string; interface: string; seconds: Amount;
    total_seconds: Amount; library_seconds: Amount; storage_seconds: Amount; storage_is_estimate: boolean;
    reads: Amount; writes: Amount; fill_bytes: Amount; fill_seconds: Amount; filters: Amount; chunk_bytes: Amount;
    ranks: Amount;
}

interface Communication {
    job: number; component: string; source: "sums" | "samples" | "trace" | null; waiting_seconds: Amount;
    transfer_seconds: Amount; sizes: { messages: number; collectives: number }[];
    late_ranks: { rank: number; component: string; seconds: number; from: Amount; until: Amount }[];
}

/** Threads that were in the same call at the end, or ranks that were in none. */
interface CallGroup {
    component: string; who: string; call: string | null; target: string; site: string; start: Amount; seconds: Amount;
    hasEnded: boolean; isRunning: boolean;
}

/** A bar sums `step` ranks. `slowest` is there if the log has sums over all ranks, which the bars then lack. */
interface RankBars {
    step?: number; bars?: [firstRank: number, seconds: number, read: number, written: number][];
    slowest?: [rank: number, seconds: number];
}

/** `totals` has reads, writes, their bytes, their seconds, and the seconds and the number of metadata calls. */
interface Layer extends RankBars {
    name: string; totals: number[]; sizes: [bin: number, reads: number, writes: number][];
}

/**
 * A folder, or with `values` a file. Folders are numbered from 1 in their order, and 0 is the top. The values are the
 * totals of a FileNode, the seconds of the slowest rank, the ranks, and the component's number.
 */
type TreeEntry = [folder: number, name: string, values?: number[], id?: string, layers?: Layer[]];

interface CallSite extends RankBars, Cost {
    component: string; operation: number; action: string; callee: string | null; place: string; target: string | null;
    seconds: number; bytes: number; estimated: boolean;
}

/** The caller is -1 for an outermost frame. */
type StackFrame = [caller: number, label: string, origin: number];

/** Some of a site's calls: those with one innermost frame, or those on one file and, unless it is -1, one variable. */
type SitePart = [site: number, frameOrVariable: number, seconds: number, calls: number, bytes: number, file?: string];

/** The inputs and the selection on the command line. A list is null if it is too long. */
interface PageRequest {
    inputs: string[] | null; paths: string[] | null; modules: string[] | null; ranks: number[][];
    hasComponents: boolean;
}

interface InterfaceUse extends Bytes {
    files: Amount; reads: Amount; writes: Amount; metadata_calls: Amount; seconds: Amount;
}

/** A call site has bytes received and sent, and a place. */
interface Item extends Partial<Bytes> {
    name: string; component: string; seconds: Amount; total_seconds: Amount; calls: Amount; ranks: Amount;
    place?: string | null; bytes_received?: Amount; bytes_sent?: Amount;
}

interface Cells { from: number; step: number; count: number }

/** Each plane has an amount for each cell, row by row. The script fills them from `packed`; numbers.c has its form. */
interface Grid { x: Cells; y: Cells; packed: string[]; planes: Float32Array[] }

/** The planes are bytes read and written. `calls` is 0 unless it comes from the trace; else `finest` is one bin. */
interface IoChart extends Grid { interface: string; file: string | null; calls: number; finest: number }

/** A point is its number, and the least, mean and greatest value of `step` frames. */
interface Series {
    kind: "memory" | "duration" | "counter"; component: string; name: string | null; unit: string | null;
    step: number; lastFrame: number; points: number[][];
}

interface Report {
    selection: string | null;
    /** Why an interface has no figures: "not used", "not recorded" or "not in the selection". */
    absence: string;
    version: string; input: string;
    caveats: { kind: string; text: string; count: number }[];
    excluded: Bytes & { calls: Amount };
    findings: Finding[]; finding_count: number;
    interfaces: Record<string, InterfaceUse>;
    /** The leaders by time, bytes and calls, and how many there are of each kind in all. */
    sites: Item[]; regions: Item[]; itemCounts: number[];
    request: PageRequest;
    /** Each entry of `unlistedFiles` has a folder's number, a count of files and their totals. */
    fileTree: TreeEntry[]; unlistedFiles: number[][]; tree: FileTree;
    file_groups: FileGroup[]; lookups: Lookups[]; lookup_totals: Record<string, Cost>;
    locks: (Cost & { name: string; component: string })[];
    mapped_files: { name: string; component: string; bytes_mapped: Amount }[];
    variables: Variable[]; variable_count: number; variableLayers: Layer[][];
    callSites: CallSite[]; callSiteCount: number; stackFrames: StackFrame[]; stacks: SitePart[]; siteUses: SitePart[];
    mpi: Communication[]; callGroups: CallGroup[]; callGroupCount: number; hangs: { job: number; text: string }[];
    total: Component; flows: Flow[]; flow_count: number;
    /** In the order of their leading jobs. read_data.js puts a few in order of start. */
    components: Component[]; componentNumbers: number[]; component_count: number;
    /** The leaders by each measure come first. */
    jobs: Job[]; placements: Placement[];
    /** A bar has the rank that it shows and that rank's time in each class, or nothing. */
    ranksPerBar: number; rankBars: number[][];
    span: Amount; impossibleRows: number; hasTrace: boolean;
    /** What the selection has left of the axes. read_data.js extends the first to all data, and keeps its length. */
    shownTime: Span; shownSeconds: number; latestShown: number; dataEnd: number; hasWindowEnd: boolean;
    shownRanks: Span;
    /** Empty unless the axis of ranks leaves out the gaps of a selection. Ranks follow each other within a run. */
    rankRuns: [row: number, rank: number][];
    /** Its planes are the microseconds in the first five classes of time. Samples are `finest` apart. */
    activity?: Grid & { finest: number };
    heatmaps: IoChart[]; messages?: Grid; hasMoreMaps: boolean;
    /** Each side has its first and last moment, or zeros. */
    spans: { file: string | null; sides: number[][] }[];
    /** For each interface, its reads and its writes by size. Those of STDIO come from the trace. */
    sizes: Record<string, number[][]>;
    series: Series[]; hasMoreSeries: boolean;
    offsets: IoChart[]; hasMoreOffsets: boolean;
}

/** TypeScript 4 lacks this. */
declare var DecompressionStream: new (format: "deflate") => TransformStream<Uint8Array, Uint8Array>;
