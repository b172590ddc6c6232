/* The part of a run's data that jobs.c writes if there are several jobs, and the part of dagre that the page uses. */

/** It has an ending only if it failed. The start is in seconds since 1970. */
interface ListedJob extends Bytes, Partial<Ending> {
    component: string; log: string | null; command: string | null; job_id: Amount; start: Amount; ranks: number;
    run_seconds: Amount; io_seconds: Amount; mpi_seconds: Amount;
}

interface Workflow {
    /** Whether no job runs most of the time, so that each is drawn in its own time. */
    liesApart: boolean;
    /** Otherwise, the axis of time counts from this moment. */
    origin: number;
    /** The jobs that recorded the time of I/O or of MPI calls, and the sum of their run times. */
    ioJobs: number; ioRunSeconds: Amount; mpiJobs: number; mpiRunSeconds: Amount;
    /** The leaders by each measure come first. The report's `jobs` have the same order. */
    jobs: ListedJob[];
}

/** The members of a report that a leading job has for itself, if the jobs lie apart or it is a small one. */
type TimeMaps = Pick<Report, "shownTime" | "shownSeconds" | "latestShown" | "dataEnd" | "shownRanks" |
                             "activity" | "heatmaps" | "ranksPerBar" | "rankBars">;

/** Its grids count from `firstSecond` and `firstRank` until read_data.js has moved them onto the shared axes. */
interface JobMaps extends TimeMaps { job: number; firstSecond: number; firstRank: number }

/** job_maps.js makes `ownReports`: a copy of the report for each of `jobMaps`, with its `ownJob`. */
interface Report { workflow?: Workflow; jobMaps: JobMaps[]; ownReports: Report[]; ownJob?: Job }

/** The number of the one job that a plot of offsets holds, if the jobs lie apart. */
interface IoChart { job: Amount }

/** The largest flows come first, and so do the largest files of each. */
interface Flow {
    from: string; to: string; bytes: number; bytes_mapped: number; messages: number; message_bytes: number;
    file_count: number; files: { name: string; bytes: number; bytes_mapped: number }[];
}

interface GraphPoint { x: number; y: number }
interface GraphSize { width: number; height: number }

declare namespace dagre {
    namespace graphlib {
        class Graph {
            setGraph(options: Record<string, string | number>): void;
            setNode(name: string, size: GraphSize): void;
            setEdge(from: string, to: string, label: GraphSize & { labelpos: "c" }): void;
            /** After the layout, these have the centres of nodes and labels. */
            graph(): GraphSize;
            node(name: string): GraphPoint & GraphSize;
            edge(from: string, to: string): GraphPoint & GraphSize & { points: GraphPoint[] };
        }
    }
    function layout(graph: graphlib.Graph): void;
}
