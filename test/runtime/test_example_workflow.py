"""The manual's workflow of real programs: LAMMPS, a pool of Python processes and a shell script."""
import json
import os
from pathlib import Path

from support.exports import components, pairs
from support.tools import BUILD, ROOT, run


def files_and_size(pattern):
    paths = sorted(Path.cwd().glob(pattern))
    assert len(paths) == 4
    return [str(path) for path in paths], sum(path.stat().st_size for path in paths)


def test_the_summary_shows_each_stage_and_the_data_passed_on():
    run(ROOT / "docs/examples/workflow/run.sh", env={"PATH": f"{BUILD}/bin:/usr/bin:{os.environ['PATH']}"})
    document = json.loads(Path("workflow.json").read_text())
    frames, results = files_and_size("frame.*.txt"), files_and_size("frame.*.result")
    assert {pair: (files, volume) for pair, (files, _, volume) in pairs(document).items()} == \
        {("simulate", "analyse"): frames, ("analyse", "publish"): results}

    simulate, analyse, publish = stages = components(document)
    assert [stage["name"] for stage in stages] == ["simulate", "analyse", "publish"]
    assert (analyse["Processes"], publish["Processes"]) == (3, 2)
    assert simulate["aggr_io_write_bytes"] >= frames[1] + Path("log.lammps").stat().st_size
    assert publish["aggr_io_write_bytes"] == Path("temperatures.txt").stat().st_size
    times = [int(stage[key]) for stage in stages for key in ("start-timestamp", "end-timestamp")]
    assert times == sorted(times)
    assert document["Workflow metadata"]["Workflow Instance"] == \
        {"name": "melt", "version": "1.0", "id": 1, "location-id": 1, "execution_time": times[-1] - times[0]}
