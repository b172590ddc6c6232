"""Exports a trace, reads it with the format's own tools, and checks what must hold in every trace."""
import ctypes
import ctypes.util
import re
from collections import Counter, defaultdict, namedtuple

import pytest

from support.exports import strict_json
from support.tools import run

Call = namedtuple("Call", "track name start end depth")
Message = namedtuple("Message", "sender receiver tag size sent received")
Transfer = namedtuple("Transfer", "track operation file offset size start end")
Record = namedtuple("Record", "kind time fields")


class Trace:
    """What all formats hold. Tracks are named "PROCESS" or "PROCESS thread ID", and times are in nanoseconds."""

    def __init__(self):
        self.tracks, self.calls, self.messages, self.transfers, self.values, self.comments = [], [], [], [], [], []
        self.stacks, self.latest, self.records, self.said = defaultdict(list), defaultdict(int), [], ""

    def at(self, track, time):
        assert track in self.tracks and time >= self.latest[track]
        self.latest[track] = time

    def enter(self, track, time, name):
        self.stacks[track].append(len(self.calls))
        self.calls.append(Call(track, name, time, None, len(self.stacks[track]) - 1))

    def leave(self, track, time, name=None):
        index = self.stacks[track].pop()
        assert name in (None, self.calls[index].name)
        self.calls[index] = self.calls[index]._replace(end=time)

    def pair(self, sends, receives):
        """As viewers do: by order within a channel, which is (sender, receiver, tag, communicator)."""
        assert all(len(found) <= len(sends[channel]) for channel, found in receives.items())
        for channel, sent in sends.items():
            arrivals = receives[channel] + [(None, None)] * len(sent)
            self.messages += [Message(*channel[:3], size, time, arrivals[n][0]) for n, (time, size) in enumerate(sent)]
            assert len(sent) > len(receives[channel]) or sum(s for _, s in sent) == sum(s for _, s in receives[channel])

    def of(self, kind):
        return [record.fields for record in self.records if record.kind == kind]

    def on(self, track):
        return [call[1:] for call in self.calls if call.track == track]


def otf_records(path):
    for time, kind, text in re.findall(r"(?m)^\(#\d+\) \t(\d*) ?(\w+): (.*)", run("otfprint", path).stdout):
        text = re.sub(r"^(.*), (stream|token) (\d+), (token|stream)", r'name "\1", \2 \3, \4', text) \
            if kind in ("DefFile", "DefFileGroup") else text
        fields = {key: int(number) if number else quoted or word for key, number, quoted, word in
                  re.findall(r'(\w[\w ]*?):? (?:(\d+)|"(.*?)"|([^, ]+))(?:, |$)', text)}
        yield Record(kind, int(time or 0), fields | {"text": text})


def otf_file_summaries(path):
    """(for files, for file groups), each {(id, process): totals}, by OTF's reader: otfprint does not show them."""
    otf, found = ctypes.CDLL(ctypes.util.find_library("open-trace-format")), ({}, {})
    pointer, short, long = ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint64
    otf.OTF_FileManager_open.restype = otf.OTF_Reader_open.restype = otf.OTF_HandlerArray_open.restype = pointer
    files, handlers = pointer(otf.OTF_FileManager_open(16)), pointer(otf.OTF_HandlerArray_open())
    reader = pointer(otf.OTF_Reader_open(str(path).encode(), files))
    handler = ctypes.CFUNCTYPE(ctypes.c_int, pointer, long, short, short, *[long] * 7)
    kept = [handler(lambda _, time, *fields, to=to: to.update({fields[:2]: fields[2:]}) or 0) for to in found]
    for record, callback in zip((31, 32), kept):
        otf.OTF_HandlerArray_setHandler(handlers, callback, record)
    assert otf.OTF_Reader_readStatistics(reader, handlers) > 0
    otf.OTF_Reader_close(reader)
    return found


class Otf(Trace):
    def __init__(self, path):
        super().__init__()
        self.records = list(otf_records(path))
        self.names = {kind: {fields[key]: fields["name"] for fields in self.of(kind)} for kind, key in dict(
            DefProcess="process", DefFunction="function", DefFile="token", DefCounter="counter",
            DefProcessGroup="group").items()}
        self.tracks, self.begun = list(self.names["DefProcess"].values()), {}
        self.sends, self.receives, self.file_totals = defaultdict(list), defaultdict(list), defaultdict(lambda: [0] * 7)
        for record in self.records:
            if not record.kind.startswith(("Def", "Stat", "Snap")):
                self.take(*record)
        assert len(self.of("BeginProcess")) == len(self.of("EndProcess")) == len(self.tracks) and not self.begun
        self.pair(self.sends, self.receives)
        self.check_time_summaries()
        self.check_other_summaries(path)

    def take(self, kind, time, fields):
        processes = self.names["DefProcess"]
        owner = dict(SendMessage="sender", ReceiveMessage="receiver", RMAPut="origin").get(kind, "process")
        track = processes[fields[owner]]
        self.at(track, time)
        if kind in ("Enter", "Leave"):
            (self.enter if kind == "Enter" else self.leave)(track, time, self.names["DefFunction"][fields["function"]])
        elif kind in ("SendMessage", "ReceiveMessage"):
            assert fields["group"] in self.names["DefProcessGroup"]
            channel = processes[fields["sender"]], processes[fields["receiver"]], fields["type"], fields["group"]
            size = int(fields.get("KeyValue", f"0:{fields['length']}").split(":")[1])
            (self.sends if kind == "SendMessage" else self.receives)[channel].append((time, size))
        elif kind == "Counter":
            self.values.append((track, self.names["DefCounter"][fields["counter"]], time, fields["value"]))
        elif kind == "EventComment":
            self.comments.append((track, time, fields["comment"]))
        elif kind == "BeginFileOperation":
            self.begun[track, fields["matching ID"]] = time
        elif kind in ("FileOperation", "EndFileOperation"):
            self.take_io(track, time, fields)

    def take_io(self, track, time, fields):
        operation, totals = fields["operation"].lower(), self.file_totals[fields["file ID"], fields["process"]]
        if operation != "sync":
            totals[("open", "close", "read", "write").index(operation)] += 1
        if operation in ("read", "write"):
            totals[5 + (operation == "write")] += fields["bytes"]
            offset = int(fields["KeyValue"].split(":")[1]) if "KeyValue" in fields else None
            self.transfers.append(Transfer(track, operation, self.names["DefFile"][fields["file ID"]], offset,
                                           fields["bytes"], self.begun.pop((track, fields["matching ID"])), time))

    def check_time_summaries(self):
        functions = self.names["DefFunction"]
        groups = {fields["name"]: fields["group"] for fields in self.of("DefFunction")}
        for kind, key_of, read in (("StatFunction", str, lambda fields: functions[fields["function"]]),
                                   ("StatFunctionGroup", groups.get, lambda fields: fields["group"])):
            sums, stacks = defaultdict(lambda: [0, 0, 0]), defaultdict(list)
            for call in self.calls:
                stack, key, length = stacks[call.track], (call.track, key_of(call.name)), call.end - call.start
                del stack[call.depth:]
                sums[key] = [sums[key][0] + 1, sums[key][1] + length, sums[key][2] + length * (key not in stack)]
                if stack:
                    sums[stack[-1]][1] -= length
                stack.append(key)
            assert sums == {(self.names["DefProcess"][fields["process"]], read(fields)):
                            [fields["invocations"], fields["excltime"], fields["incltime"]] for fields in self.of(kind)}

    def check_other_summaries(self, path):
        sums, processes = defaultdict(lambda: [0] * 4), self.names["DefProcess"]
        for side, channels in enumerate((self.sends, self.receives)):
            for (sender, receiver, *rest), messages in channels.items():
                for _, size in messages:
                    totals = sums[(receiver, sender, *rest) if side else (sender, receiver, *rest)]
                    totals[side] += 1
                    totals[2 + side] += size
        assert sums == {(processes[f["process"]], processes[f["peer"]], f["type"], f["group"]):
                        [f["numsent"], f["numreceived"], f["bytessent"], f["bytesreceived"]]
                        for f in self.of("StatMessage")}
        by_group, groups = defaultdict(lambda: (0,) * 7), {f["token"]: f["group"] for f in self.of("DefFile")}
        for (file, process), totals in self.file_totals.items():
            by_group[groups[file], process] = tuple(map(sum, zip(by_group[groups[file], process], totals)))
        assert otf_file_summaries(path) == ({key: tuple(totals) for key, totals in self.file_totals.items()}, by_group)


def otf2_records(text):
    for kind, location, time, rest in re.findall(r"(?m)^([A-Z_0-9]+) +(\d+) +(\d+)(.*)", text):
        fields = {key: quoted or (int(word) if word.isdigit() else word) for key, quoted, word in
                  re.findall(r'([A-Z][\w. ]*): (?:"(.*?)" <\d+>(?=,|$)|([^, ]+))', rest)}
        yield Record(kind, int(time), fields | {"text": rest, "location": int(location)})


class Otf2(Trace):
    def __init__(self, path):
        super().__init__()
        done = run("otf2-print", "-Werror", "-A", path)
        assert "INVALID" not in done.stdout and not done.stderr
        self.definitions, events = re.sub(r"\n +ADDITIONAL ATTRIBUTES:", ",", done.stdout).split("=== Events")
        events, _, snapshots = events.partition("=== Snapshots")
        self.records, self.snapshots = list(otf2_records(events)), list(otf2_records(snapshots))
        locations = re.findall(r'(?m)^LOCATION .* Name: "(.*?)".* Events: (\d+), Group: "(.*)"', self.definitions)
        self.tracks = [f"{group} {name}".removesuffix(" main thread") for name, _, group in locations]
        counts = Counter(record.fields["location"] for record in self.records)
        assert [counts[n] for n in range(len(locations))] == [int(count) for _, count, _ in locations]
        self.processes, self.begun = [group for _, _, group in locations], {}
        self.sends, self.receives = defaultdict(list), defaultdict(list)
        self.open = set(re.findall(r"(?m)^IO_PRE_CREATED.*<(\d+)>", self.definitions))
        for record in self.records:
            self.take(*record)
        assert not self.begun
        self.pair(self.sends, self.receives)

    def take(self, kind, time, fields):
        track, text = self.tracks[fields["location"]], fields["text"]
        self.at(track, time)
        if kind in ("ENTER", "LEAVE"):
            (self.enter if kind == "ENTER" else self.leave)(track, time, fields["Region"])
        elif kind in ("MPI_SEND", "MPI_RECV"):
            peer, communicator = map(int, re.findall(r"<(\d+)>", text))
            ends = (self.processes[fields["location"]], self.processes[peer])[::1 if kind == "MPI_SEND" else -1]
            (self.sends if kind == "MPI_SEND" else self.receives)[(*ends, fields["Tag"], communicator)].append(
                (time, fields["Length"]))
        elif kind == "METRIC":
            name, value = re.search(r'\("(.*)" <\d+>; DOUBLE; (.*)\)', text).groups()
            self.values.append((track, name, time, float(value)))
        elif kind == "PARAMETER_STRING":
            self.comments.append((track, time, fields["Value"]))
        elif kind.startswith("IO_"):
            self.take_io(kind, track, time, fields)

    def take_io(self, kind, track, time, fields):
        handle = re.search(r'Handle: ".*?" <(\d+)>', fields["text"]).group(1)
        if kind in ("IO_CREATE_HANDLE", "IO_DESTROY_HANDLE"):
            assert (handle in self.open) == (kind == "IO_DESTROY_HANDLE")
            self.open ^= {handle}
        elif kind == "IO_OPERATION_BEGIN":
            offset = re.search(r"UINT64; (\d+)", fields["text"])
            self.begun[track, fields["Matching Id"]] = fields["Mode"].lower(), offset and int(offset.group(1)), time
        elif kind == "IO_OPERATION_COMPLETE":
            mode, offset, start = self.begun.pop((track, fields["Matching Id"]))
            if mode != "flush":
                self.transfers.append(Transfer(track, mode, fields["Handle"], offset, fields["Bytes Result"],
                                               start, time))


class Perfetto(Trace):
    def __init__(self, path):
        super().__init__()
        with open(path, "rb") as file:
            self.events = strict_json(file.read())["traceEvents"]
        processes = {event["pid"]: event["args"]["name"] for event in self.events
                     if event.get("name") == "process_name"}
        tracks = {event["tid"]: f"{processes[event['pid']]} {event['args']['name']}".removesuffix(" main thread")
                  for event in self.events if event.get("name") == "thread_name"}
        self.tracks, self.arrows, self.details = list(tracks.values()), defaultdict(dict), defaultdict(list)
        for before, event in zip(self.events, self.events[1:]):
            if event["ph"] != "M":
                self.take(tracks[event["tid"]], round(event["ts"] * 1000), event, before)
        for arrow in self.arrows.values():
            (sender, sent, details), (receiver, received, arrived) = arrow["s"], arrow["f"]
            assert (details["tag"], details["bytes"]) == (arrived["tag"], arrived["bytes"])
            self.messages.append(Message(sender, receiver, details["tag"], details["bytes"], sent, received))

    def take(self, track, time, event, before):
        phase, arguments = event["ph"], event.get("args", {})
        if phase != "b":
            self.at(track, time)
        if phase in "Bb":
            self.details[track].append((event["name"].split()[-1], arguments, time))
        if phase in "Ee":
            operation, given, start = self.details[track].pop()
            if "bytes" in given:
                self.transfers.append(Transfer(track, operation, given["file"], given.get("offset"), given["bytes"],
                                               start, time))
        if phase == "B":
            self.enter(track, time, event["name"])
        elif phase == "E":
            self.leave(track, time)
        elif phase == "C":
            self.values.append((track, event["name"], time, *arguments.values()))
        elif event.get("cat") == "comment":
            self.comments.append((track, time, event["name"]))
        elif phase in "sf":
            assert (before["name"], before["ts"]) == ("send" if phase == "s" else "receive", event["ts"])
            assert self.stacks[track] and phase not in self.arrows[event["id"]]
            self.arrows[event["id"]][phase] = track, time, before["args"]
            if phase == "s":
                self.messages.pop()
        elif event.get("name") == "send":
            self.messages.append(Message(track, arguments["peer"], arguments["tag"], arguments["bytes"], time, None))


FORMATS = {"otf": (["lekha-to-otf"], Otf), "otf2": (["lekha-to-otf2"], Otf2),
           "json": (["lekha-to-json", "--layout", "perfetto"], Perfetto)}
each_format = pytest.mark.parametrize("form", FORMATS)


def export(form, *words, **options):
    command, reader = FORMATS[form]
    said = run(*command, "-o", f"out.{form}", *words, **options).stderr
    trace = reader(f"out.{form}")
    trace.said = said
    assert not any(trace.stacks.values())
    return trace
