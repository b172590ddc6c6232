/* Those of Okabe and Ito, which stay apart with each kind of colour blindness. style.css adapts them to the dark. */

const COLOURS = {read: "var(--read)", write: "#e69f00", metadata: "#cc79a7", mpi: "#009e73", rest: "var(--rest)",
                 sync: "#d55e00", startup: "#e3d33c", cpu: "var(--cpu)", cpuWait: "#7a828c", both: "var(--ink)"};

const DARK_SCHEME = matchMedia("screen and (prefers-color-scheme: dark)");
