"""Makes TAU profiles, and reads what lekha-to-json writes with a parser that takes only strict JSON in UTF-8."""
import json
from pathlib import Path

from support.tools import run

START = 1_700_000_000_000_000
TOP = (".TAU application", 1, 0, 1000, 1000, "TAU_USER")


def attributes(metadata):
    return "".join(f"<attribute><name>{key}</name><value>{value}</value></attribute>"
                   for key, value in metadata.items())


def profile_text(timers=(TOP,), events=(), metadata=None, metric="TIME"):
    """Each timer and event is a tuple of the fields of its line."""
    lines = [f"{len(timers)} templated_functions_MULTI_{metric}",
             "# Name Calls Subrs Excl Incl ProfileCalls # <metadata>"
             + attributes({"Metric Name": metric, **(metadata or {})}) + "</metadata>"]
    lines += ['"{}" {} {} {} {} 0 GROUP="{}" '.format(*timer) for timer in timers] + ["0 aggregates"]
    if events:
        lines += [f"{len(events)} userevents", "# eventname numevents max min mean sumsqr"]
        lines += ['"{}" {} {} {} {} {}'.format(*event) for event in events]
    return "\n".join(lines) + "\n"


def write_profile(path, *parts, **named):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(profile_text(*parts, **named).encode(errors="surrogateescape"))


def started(program="/bin/app", after=0):
    return {"Executable": program, "Starting Timestamp": START + after, "pid": 41}


def distinct(pairs):
    assert len(dict(pairs)) == len(pairs), "a key is repeated"
    return dict(pairs)


def refuse(word):
    raise AssertionError(f"{word} is not JSON")


def strict_json(data):
    value = json.loads(data.decode("utf-8"), object_pairs_hook=distinct, parse_constant=refuse)
    json.dumps(value, ensure_ascii=False).encode("utf-8")  # Fails on half a surrogate pair.
    return value


def to_json(*words, status=0):
    return strict_json(run("lekha-to-json", *words, text=False, status=status).stdout)


def tables(*words, status=0):
    return {name: table["rows"] for name, table in to_json(*words, status=status)["tables"].items()}


def summary(*words, status=0):
    return to_json("--layout", "workflow", *words, status=status)


def components(document):
    return document["Workflow metadata"]["Workflow Component"]


def metrics(component):
    return {key.removeprefix("aggr_"): value for key, value in component.items() if key.startswith("aggr_")}


def pairs(document):
    return {(pair["producer"], pair["consumer"]):
            (pair["files"], pair["total_number_of_messages"], pair["aggregate_communication_volume"])
            for pair in document["Workflow metadata"]["For_each_pair_of_components"]}
