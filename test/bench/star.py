"""Writes the log of an MPI job in which rank 0 sends to all others, and each answers: star.py OUT RANKS."""
import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
native = importlib.import_module("support.native")

ranks = int(sys.argv[2])
owners = [dict(job=0, process=rank, rank=rank) for rank in range(ranks)]
pairs = [(0, peer) for peer in range(1, ranks)] + [(peer, 0) for peer in range(1, ranks)]
native.write(sys.argv[1], dict(
    jobs=[dict(job=0, component="star", nprocs=ranks)],
    names=[dict(id=1, name="MPI_Send"), dict(id=2, name="main (star.c:9)")],
    processes=owners,
    mpi_ranks=[dict(owner, app_time=10.0, mpi_time=1.0) for owner in owners],
    mpi_calls=[dict(owner, function=1, site=2, calls=1, time=1.0, bytes_sent=8) for owner in owners],
    mpi_messages=[dict(owners[rank], site=2, destination=peer, messages=1, bytes=8) for rank, peer in pairs]))
