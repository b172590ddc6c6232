/* What the C files of the folder above write. Times are seconds, and a pair is what was read and what was written. */

/** null if the log does not record it. */
type Amount = number | null;

/** The parts are reading, writing, metadata, MPI and the rest. The rank counts within its job. */
interface Load { rank: Amount; parts: Amount[] }

interface Job {
    component: number; command: string | null; source: string | null; id: Amount;
    start: Amount; delay: number; runTime: Amount;
    firstRank: number; ranks: Amount; activeRanks: Amount; isEstimate: boolean;
    bytes: Amount[]; slowestIo: Load; slowestMpi: Load; mean: Load;
}

interface Component {
    name: string; jobs: number; ranks: Amount; runTime: Amount; ioTime: Amount; mpiTime: Amount; bytes: Amount[];
}

interface Flow { producer: number; consumer: number; bytes: number; fileCount: number; files: string[] }

interface Finding {
    title: string; text: string; remedy: string; component: string; jobs: number; seconds: Amount; share: Amount;
    culpritCount: number; culprits: { name: string; place: string | null; seconds: Amount }[];
}

interface InterfaceUse {
    name: string; files: Amount; metadataCalls: Amount; seconds: Amount;
    calls: Amount[]; bytes: Amount[]; sizes: Amount[][];
}

interface Item {
    name: string; place: string | null; component: string | null;
    seconds: Amount; totalSeconds: Amount; calls: Amount; ranks: Amount; bytes: Amount[];
}

interface Cells { from: number; step: number; count: number }

/** Two planes, row by row, packed as charts.c says. */
interface Grid { x: Cells; y: Cells; planes: string[] }

/** `calls` is 0 unless it comes from the trace. */
interface IoChart extends Grid { interface: string; file: string | null; calls: number }

/** A point is its number, and the least, mean and greatest value of `step` frames. */
interface Series {
    kind: "memory" | "duration" | "counter"; component: string; name: string | null; unit: string | null;
    step: number; lastFrame: number; points: number[][];
}

interface Report {
    version: string; input: string;
    caveats: { kind: string; text: string; count: number }[];
    findings: Finding[]; findingCount: number;
    interfaces: InterfaceUse[];
    /** By order and then by kind: files, call sites and regions. No item comes twice. */
    items: Item[][][]; itemCounts: number[];
    /** The longest jobs come first. */
    total: Component; components: Component[]; componentCount: number; jobs: Job[]; flows: Flow[]; flowCount: number;
    ranksPerBar: number; rankBars: (Load | null)[];
    span: Amount; rankCount: number; impossibleRows: number;
    heatmaps: IoChart[]; messages?: Grid;
    /** Each side has its first and last moment, or zeros. */
    spans: { file: string | null; sides: number[][] }[];
    streamSizes: number[][];
    series: Series[]; hasMoreSeries: boolean;
    offsets: IoChart[]; hasMoreOffsets: boolean;
}
