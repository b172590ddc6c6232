"""Reads and writes native logs as docs/reference/formats.md says, sharing no code with the product."""
import bz2
import re
import struct
import zlib
from collections import defaultdict, namedtuple
from pathlib import Path

import zstandard

from support.tools import ROOT

MASK = (1 << 64) - 1
PACK = [bytes, zlib.compress, bz2.compress, zstandard.compress]
UNPACK = [bytes, zlib.decompress, bz2.decompress, zstandard.decompress]
Table = namedtuple("Table", "id version columns")  # columns: {id: (name, type)}
Chunk = namedtuple("Chunk", "at end table rows payload")


def documented_tables():
    tables = {}
    for part in (ROOT / "docs/tables.md").read_text().split("\n## ")[1:]:
        number, version = re.search(r"Table (\d+), version (\d+)", part).groups()
        columns = {int(i): (name, kind) for i, name, kind in re.findall(r"(?m)^\| (\d+) \| `(\w+)` \| (\w+) ", part)}
        tables[part.split()[0]] = Table(int(number), int(version), columns)
    return tables


TABLES = documented_tables()
# The tables of a log's data: not those that describe the file, nor those that readers derive from the others.
STORED = {name: table for name, table in TABLES.items() if name not in ("chunks", "columns") and name[:4] != "job_"}


def signed(word):
    return word - (word >> 63 << 64)


class Payload:
    def __init__(self, data, rows):
        self.data, self.rows, self.at, self.before, self.keys = data, rows, 0, None, None

    def take(self, size):
        self.at += size
        return self.data[self.at - size:self.at]

    def varint(self):
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def integers(self, kind):
        factor, predictor = self.varint(), self.varint()
        values, latest = [], defaultdict(int)
        for row in range(self.rows):
            code = self.varint()
            key = self.keys[row] if predictor == 3 else None
            predicted = self.before[row] if predictor == 2 else latest[key] if predictor else 0
            latest[key] = (predicted + ((code >> 1) ^ -(code & 1))) & MASK
            values.append(latest[key])
        self.before = values
        if kind == "f64":
            return [signed(value) / factor for value in values]
        return self.typed([value * factor & MASK for value in values], kind)

    def dictionary(self):
        entries, count = [], 0
        for _ in range(self.rows):
            code = self.varint()
            entries.append(code - 1 if code else count)
            count += not code
        self.keys = self.keys or entries
        words = struct.unpack(f"<{count}Q", self.take(8 * count))
        return [words[entry] for entry in entries]

    def string(self):
        return self.take(self.data.index(0, self.at) + 1 - self.at)[:-1].decode(errors="surrogateescape")

    @staticmethod
    def typed(words, kind):
        code = {"i64": "q", "u64": "Q", "f64": "d"}[kind]
        return struct.unpack(f"{len(words)}{code}", struct.pack(f"{len(words)}Q", *words))

    def values(self, kind):
        encoding = self.varint()
        if encoding == 0:
            return self.typed([self.varint()], kind) * self.rows
        if encoding == 1:
            return self.integers(kind)
        if encoding == 2:
            return self.typed(self.dictionary(), kind)
        if encoding == 3:
            planes = self.take(8 * self.rows)
            return self.typed([int.from_bytes(planes[row::self.rows], "little") for row in range(self.rows)], kind)
        return [self.string() for _ in range(self.rows)]

    def decode(self, columns):
        found = {name: [None] * self.rows for name, _ in columns.values()}
        while self.at < len(self.data):
            name, kind = columns[self.varint()]
            bitmap = self.take((self.rows + 7) // 8) if self.varint() else bytes(self.rows)
            found[name] = [None if bitmap[row // 8] >> row % 8 & 1 else value
                           for row, value in enumerate(self.values(kind))]
        return [dict(zip(found, row)) for row in zip(*found.values())]


def sealed(part):
    return part + struct.pack("<I", zlib.crc32(part))


def chunks(data):
    """The chunks of an intact log, in file order."""
    assert data[:8] == b"\x89LEKHA\r\n" and sealed(data[:28]) == data[:32]
    assert data[-24:-16] == b"\xf2LKINDEX" and sealed(data[-24:-4]) == data[-24:]
    at = 32
    while at < len(data) - 24:
        magic, table, _, codec, _, rows, stored, raw, checksum = struct.unpack_from("<8sHHIIIIII", data, at)
        body = data[at + 40:at + 40 + stored]
        assert magic == b"\xf1LKCHUNK" and sealed(data[at:at + 36]) == data[at:at + 40] and zlib.crc32(body) == checksum
        payload = UNPACK[codec](body)
        assert len(payload) == raw
        yield Chunk(at, at + 40 + stored, table, rows, payload)
        at += 40 + stored


def read(path, only=None):
    """{table: rows}, each row a dict with None for an absent field. Uses the schemas that the log carries."""
    found = list(chunks(Path(path).read_bytes()))
    names, schemas = {}, defaultdict(dict)
    for chunk in found:
        if chunk.table == TABLES["columns"].id:
            for row in Payload(chunk.payload, chunk.rows).decode(TABLES["columns"].columns):
                names[row["table"]] = row["table_name"]
                schemas[row["table"]][row["column"]] = (row["name"], row["type"])
    tables = defaultdict(list)
    for chunk in found:
        if chunk.table in names and (only is None or names[chunk.table] in only):
            tables[names[chunk.table]] += Payload(chunk.payload, chunk.rows).decode(schemas[chunk.table])
    return tables


def row_count(path, table):
    return sum(chunk.rows for chunk in chunks(Path(path).read_bytes()) if chunk.table == TABLES[table].id)


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def encode(columns, rows):
    assert {name for row in rows for name in row} <= {name for name, _ in columns.values()}
    out = bytearray()
    for number, (name, kind) in columns.items():
        values = [row.get(name) for row in rows]
        absent = sum(1 << row for row, value in enumerate(values) if value is None)
        if all(value is None for value in values):
            continue
        out += varint(number) + (b"\1" + absent.to_bytes((len(rows) + 7) // 8, "little") if absent else b"\0")
        if kind == "text":
            out += b"\4" + b"".join((value or "").encode(errors="surrogateescape") + b"\0" for value in values)
        else:
            words = struct.pack(f"<{len(rows)}{dict(i64='q', u64='Q', f64='d')[kind]}", *(v or 0 for v in values))
            out += b"\3" + b"".join(words[plane::8] for plane in range(8))
    return bytes(out)


def write(path, tables, codec=1, version=(1, 0), chunk_rows=2000, schemas=TABLES, ticks_per_second=0):
    """Writes {table: rows}. A field that a row leaves out is absent."""
    out = bytearray(sealed(struct.pack("<8sHHIQI", b"\x89LEKHA\r\n", *version, codec, ticks_per_second, 0)))
    index = []

    def put(name, rows):
        table = schemas[name]
        for first in range(0, len(rows), chunk_rows):
            part = rows[first:first + chunk_rows]
            payload = encode(table.columns, part)
            body = PACK[codec](payload)
            header = struct.pack("<8sHHIIIIII", b"\xf1LKCHUNK", table.id, table.version, codec, len(index), len(part),
                                 len(body), len(payload), zlib.crc32(body))
            index.append(dict(at=len(out), size=40 + len(body), table=table.id, rows=len(part)))
            out.extend(sealed(header) + body)

    for name, rows in tables.items():
        put(name, rows)
    put("columns", [dict(table=schemas[name].id, table_name=name, table_version=schemas[name].version, column=number,
                         name=column, type=kind)
                    for name in tables for number, (column, kind) in schemas[name].columns.items()])
    trailer = sealed(struct.pack("<8sQI", b"\xf2LKINDEX", len(out), len(index)))
    put("chunks", list(index))
    Path(path).write_bytes(out + trailer)
    return Path(path)
