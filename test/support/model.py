"""Random programs for runtime/programs/script.c, and what their calls must count as, worked out from the manual."""
import os
import struct
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

(OPEN, CLOSE, DUP, SEEK, READ, WRITE, PREAD, PWRITE, FSTAT, STAT,
 FOPEN, FCLOSE, FSEEK, FREAD, FWRITE, FPRINTF, FGETS, FFLUSH, THREAD, FORK) = range(20)
MODES = ["r", "r+", "w", "w+", "a", "a+"]
PATTERN = bytes(i % 251 for i in range(8192))  # It has NUL bytes and newlines.
BINS = {"0_100": 100, "100_1k": 1024, "1k_10k": 10240}
SLOTS, FIRST_SIZE, SHARED_FILE = 16, 3000, 0

POSIX_COLUMNS = ["opens", "dups", "closes", "seeks", "stats", "reads", "writes", "bytes_read", "bytes_written",
                 "max_byte_read", "max_byte_written", "seq_reads", "seq_writes", "consec_reads", "consec_writes",
                 "rw_switches", "file_not_aligned",
                 *(f"size_{way}_{name}" for way in ("read", "write") for name in BINS)]
STDIO_COLUMNS = ["opens", "seeks", "flushes", "reads", "writes", "bytes_read", "bytes_written", "max_byte_read",
                 "max_byte_written"]


@dataclass
class Opening:
    file: int
    reads: bool
    writes: bool
    appends: bool
    offset: int = 0
    last_byte: dict = field(default_factory=lambda: {"read": 0, "write": 0})
    direction: str = ""  # Of a stream: C asks for a seek between reading and writing.


@dataclass
class Expected:
    """What one file's row holds."""
    counts: Counter = field(default_factory=Counter)
    sizes: Counter = field(default_factory=Counter)
    strides: Counter = field(default_factory=Counter)
    transfers: list = field(default_factory=list)
    last_way: str = ""


class Actor:
    """One thread or process. Descriptors and streams use files of their own, which no other actor writes."""

    def __init__(self, block_size):
        self.block_size, self.fds, self.streams = block_size, {}, {}
        self.contents = defaultdict(lambda: bytearray(PATTERN[:FIRST_SIZE]))
        self.rows = defaultdict(Expected)  # By table and file.

    def open(self, table, opening, truncates):
        if truncates:
            self.contents[opening.file].clear()
        self.rows[table, opening.file].counts["opens"] += 1
        return opening

    def seek(self, table, opening, offset, whence):
        opening.offset = offset + [0, opening.offset, len(self.contents[opening.file])][whence]
        opening.direction = ""
        self.rows[table, opening.file].counts["seeks"] += 1

    def move(self, table, opening, way, data, at=None):
        """`data` is what to write, or how many bytes to read."""
        content = self.contents[opening.file]
        offset = len(content) if way == "write" and opening.appends else opening.offset if at is None else at
        size = len(data) if way == "write" else len(content[offset:offset + data])
        if way == "write":
            content.extend(bytes(max(offset - len(content), 0)))
            content[offset:offset + size] = data
        if at is None:
            opening.offset, opening.direction = offset + size, way
        if size or table == "posix":
            self.count(table, opening, way, offset, size)

    def count(self, table, opening, way, offset, size):
        row, past = self.rows[table, opening.file], "read" if way == "read" else "written"
        row.counts.update({way + "s": 1, "bytes_" + past: size})
        row.transfers.append((way[0], offset, size))
        if size:
            row.counts["max_byte_" + past] = max(row.counts["max_byte_" + past], offset + size - 1)
        if table == "stdio":
            return
        last = opening.last_byte[way]
        row.counts.update({f"seq_{way}s": offset > last, f"consec_{way}s": offset == last + 1,
                           "rw_switches": row.last_way not in ("", way),
                           "file_not_aligned": offset % self.block_size > 0,
                           f"size_{way}_{list(BINS)[bisect_left(list(BINS.values()), size)]}": 1})
        row.sizes[size] += 1
        row.strides[offset - last - 1 if offset > last and last else 0] += 1
        opening.last_byte[way], row.last_way = offset + size - 1, way

    def apply(self, action, slot, a, b):
        fd, stream = self.fds.get(slot), self.streams.get(slot)
        if action == OPEN:
            writes = b & os.O_ACCMODE == os.O_RDWR
            self.fds[slot] = self.open("posix", Opening(a, True, writes, bool(b & os.O_APPEND)), b & os.O_TRUNC)
        elif action == CLOSE:
            self.rows["posix", self.fds.pop(slot).file].counts["closes"] += 1
        elif action == DUP:
            self.fds[a] = fd
            self.rows["posix", fd.file].counts.update(["opens", "dups"])
        elif action == SEEK:
            self.seek("posix", fd, a, b)
        elif action in (READ, PREAD):
            self.move("posix", fd, "read", a, b if action == PREAD else None)
        elif action in (WRITE, PWRITE):
            self.move("posix", fd, "write", PATTERN[:a], b if action == PWRITE else None)
        elif action in (FSTAT, STAT):
            self.rows["posix", a if action == STAT else fd.file].counts["stats"] += 1
        elif action == FOPEN:
            mode = MODES[b]
            opening = Opening(a, mode[0] == "r" or "+" in mode, mode != "r", mode[0] == "a")
            opening.offset = len(self.contents[a]) if mode == "a" else 0
            self.streams[slot] = self.open("stdio", opening, mode[0] == "w")
        elif action == FCLOSE:
            del self.streams[slot]
        elif action == FSEEK:
            self.seek("stdio", stream, a, b)
        elif action == FREAD:
            self.move("stdio", stream, "read", a)
        elif action == FGETS:
            line = self.contents[stream.file][stream.offset:stream.offset + a - 1]
            self.move("stdio", stream, "read", line.find(b"\n") + 1 or len(line))
        elif action in (FWRITE, FPRINTF):
            self.move("stdio", stream, "write", PATTERN[:a] if action == FWRITE else b" " * a)
        elif action == FFLUSH:
            self.rows["stdio", stream.file].counts["flushes"] += 1


def random_size(random):
    return random.choice([8, 8, 512, random.randint(2, 150), random.randint(2, 6000)])


def descriptor_step(random, actor, files):
    slot = random.randrange(SLOTS // 4)
    fd, free = actor.fds.get(slot), sorted(set(range(SLOTS // 4)) - set(actor.fds))
    if not fd:
        file = random.choice([SHARED_FILE, *files])
        flags = random.choice([0, os.O_RDWR, os.O_RDWR | os.O_APPEND, os.O_RDWR | os.O_CREAT | os.O_TRUNC])
        return OPEN, slot, file, 0 if file == SHARED_FILE else flags
    return random.choice([
        (CLOSE, slot, 0, 0), (DUP, slot, free[0], 0) if free else (CLOSE, slot, 0, 0), (FSTAT, slot, 0, 0),
        (STAT, slot, random.choice(files), 0), (SEEK, slot, random.randrange(4096), random.choice([0, 0, 1, 2])),
        *[(READ, slot, random_size(random), 0), (PREAD, slot, random_size(random), random.randrange(4096))] * 2,
        *[(WRITE, slot, random_size(random), 0), (PWRITE, slot, random_size(random), random.randrange(8192))]
        * 2 * fd.writes])


def stream_step(random, actor, files):
    slot = random.randrange(3)
    stream = actor.streams.get(slot)
    if not stream:
        unused = sorted(set(files) - {stream.file for stream in actor.streams.values()})
        return FOPEN, slot, random.choice(unused), random.randrange(len(MODES))
    reading = [(FREAD, slot, random_size(random), 0), (FGETS, slot, random_size(random), 0)]
    writing = [(FWRITE, slot, random_size(random), 0), (FPRINTF, slot, random_size(random), 0), (FFLUSH, slot, 0, 0)]
    return random.choice([
        (FCLOSE, slot, 0, 0), (FSEEK, slot, random.randrange(4096), 0), (FSEEK, slot, 0, random.choice([1, 2])),
        *reading * 3 * (stream.reads and stream.direction != "write"),
        *writing * 2 * (stream.writes and stream.direction != "read")])


def random_script(random, number, length, block_size, file_count=40):
    """Steps for actor `number`. A step is often repeated, since like calls in a row are counted together."""
    actor, steps = Actor(block_size), []
    files = list(range(1000 * number + 1, 1000 * number + 1 + file_count))
    for file in [SHARED_FILE, *files]:
        Path(f"f{file}").write_bytes(PATTERN[:FIRST_SIZE])
    while len(steps) < length:
        make_step, choices = (descriptor_step, files[4:]) if random.random() < 0.7 else (stream_step, files[:4])
        step = make_step(random, actor, choices)
        repeats = step[0] in (READ, WRITE, PREAD, FREAD, FWRITE, FGETS, FSTAT) and random.random() < 0.02
        for _ in range(random.randint(2, 150) if repeats else 1):
            actor.apply(*step)
            steps.append(step)
    return steps[:length]


def save_scripts(scripts):
    Path("progress").write_bytes(bytes(8 * len(scripts)))
    for number, steps in enumerate(scripts):
        Path(f"script.{number}").write_bytes(b"".join(struct.pack("4i", *step) for step in steps))


def progress():
    return [count for count, in struct.iter_unpack("q", Path("progress").read_bytes())]
