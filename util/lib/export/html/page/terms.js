/* The words for who did the work. */

const TERMS = {rank: "Rank", ranks: "Ranks", allRanks: "all ranks", summed: "Time, all ranks", slowest: "Time, slowest rank",
               io: "I/O, slowest rank", mpi: "MPI, slowest rank"};

/** If no job has ranks, its processes need not be alike, and the times of those that take turns add up. */
const useTermsOfProcesses = () => Object.assign(TERMS, {
    rank: "Process", ranks: "Processes", allRanks: "all processes", summed: "Time, all processes", slowest: "Elapsed time",
    io: "I/O", mpi: "MPI"});
