/*
 * The page's data. Members in snake_case are the report's JSON (docs/report.md), abridged. Those in camelCase, and the
 * grids, come from charts.c. Times are seconds, and a pair is what was read and what was written.
 */

/** null if the log does not record it; main.js makes that of the JSON's -1. */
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

/** Where a job lies on the axes that all jobs share. */
interface Placement { number: number; delay: number; firstRank: number }

/** main.js adds the placement. */
interface Job extends Bytes, Placement, Ending {
    has_ranks: boolean; first_failed: (Ending & { rank: Amount; pid: Amount }) | null;
    log: string | null; component: string; command: string | null; source: string | null; job_id: Amount; start: Amount;
    run_seconds: Amount; ranks: number; active_ranks: Amount; most_io: Load; most_mpi: Load; mean: Load;
}

interface Component extends Bytes {
    name: string; jobs: number; ranks: number; run_seconds: Amount; io_seconds: Amount; mpi_seconds: Amount;
    time_is_estimated: boolean; covers_whole_run: boolean;
}

interface Finding {
    title: string; text: string; remedy: string; component: string; jobs: number; seconds: Amount; share: Amount;
    culprit_count: number; culprits: { name: string; place: string | null; seconds: Amount }[];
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

/** Two planes, row by row. charts.c gives the form of `packed`, from which the script fills `planes`. */
interface Grid { x: Cells; y: Cells; packed: string[]; planes: Float64Array[] }

/** `calls` is 0 unless it comes from the trace. */
interface IoChart extends Grid { interface: string; file: string | null; calls: number }

/** A point is its number, and the least, mean and greatest value of `step` frames. */
interface Series {
    kind: "memory" | "duration" | "counter"; component: string; name: string | null; unit: string | null;
    step: number; lastFrame: number; points: number[][];
}

interface Report {
    selection: string | null;
    version: string; input: string;
    caveats: { kind: string; text: string; count: number }[];
    excluded: Bytes & { calls: Amount };
    findings: Finding[]; finding_count: number;
    interfaces: Record<string, InterfaceUse>;
    /** The leaders by time, bytes and calls, and how many there are of each kind in all. */
    files: Item[]; sites: Item[]; regions: Item[]; itemCounts: number[];
    total: Component; components: Component[]; component_count: number; flows: Flow[]; flow_count: number;
    /** The longest jobs come first. */
    jobs: Job[]; placements: Placement[];
    ranksPerBar: number; rankBars: (Load | null)[];
    span: Amount; rankCount: number; impossibleRows: number;
    heatmaps: IoChart[]; hasMoreHeatmaps: boolean; messages?: Grid;
    /** Each side has its first and last moment, or zeros. */
    spans: { file: string | null; sides: number[][] }[];
    /** For each interface, its reads and its writes by size. Those of STDIO come from the trace. */
    sizes: Record<string, number[][]>;
    series: Series[]; hasMoreSeries: boolean;
    offsets: IoChart[]; hasMoreOffsets: boolean;
}

/** TypeScript 4 lacks this. */
declare var DecompressionStream: new (format: "deflate") => TransformStream<Uint8Array, Uint8Array>;
