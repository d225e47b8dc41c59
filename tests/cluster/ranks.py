"""What each rank of a job checks from Python. With the argument `mpi4py`, it adopts a communicator."""

import sys

import ingot
import numpy as np
import pytest
from ingot.cluster import Communicator

if sys.argv[1:] == ["mpi4py"]:
    from mpi4py import MPI

    world = Communicator(MPI.COMM_WORLD.Split(0, -MPI.COMM_WORLD.rank), timeout=60)
    assert (world.rank, world.size) == (MPI.COMM_WORLD.size - 1 - MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size)
else:
    world = Communicator(timeout=60)
device, rank, size = world.device, world.rank, world.size

every = np.random.default_rng(1).integers(-99, 99, (size, 6 * size, 3)).astype(np.float32)
x = device.array(every[rank])
blocks = every.reshape(size, size, 6, 3)
assert np.array_equal(world.all_reduce(x).numpy(), every.sum(0))
assert np.array_equal(world.all_reduce(x[::2], "max").numpy(), every.max(0)[::2])
assert np.array_equal(world.all_gather(x).numpy(), every)
assert np.array_equal(world.reduce_scatter(x, "min").numpy(), blocks.min(0)[rank])
assert np.array_equal(world.all_to_all(x).numpy(), blocks[:, rank].reshape(-1, 3))
assert np.array_equal(world.send_receive(x, (rank + 1) % size, (rank - 1) % size).numpy(), every[rank - 1])
assert world.split(rank).size == 1

records = device.array(np.full(3, rank, [("id", np.int16), ("mass", np.float64)]))
world.broadcast(records, size - 1)
assert (records.numpy()["mass"] == size - 1).all()
if size > 1 and rank < 2:
    message = device.array([rank], np.int64)
    world.send(message, 1) if rank == 0 else world.receive(message, 0)
    assert message.item() == 0

with device.record() as frame:
    world.exchange_halo(x, 2, periodic=True)
    total = world.all_reduce(ingot.sum(x[:2]))
frame()
assert np.array_equal(x.numpy()[:2], every[rank - 1, -4:-2])
assert total.item() == every[:, -4:-2].sum()

with pytest.raises(ingot.ArgumentError, match="can only be moved"):
    world.all_reduce(device.zeros(4, np.int16))
with pytest.raises(ingot.ArgumentError, match="contiguous"):
    world.exchange_halo(x[:, 1])
if size > 1:
    with pytest.raises(ingot.ArgumentError, match="disagree.*of [12] f32.*of [12] f32"):
        world.all_reduce(device.zeros(2 if rank == 0 else 1, np.float32))
    # One rank's mistake reaches all, and leaves them in step.
    odd, rows = rank == size - 1, device.zeros((2, 3))
    for call, cause in [
        (lambda: world.reduce_scatter(device.zeros(size + odd)), "cannot be divided"),
        (lambda: world.all_reduce(rows, out=device.zeros((3, 2) if odd else (2, 3))), r"out has the shape \(3, 2\)"),
        (lambda: world.broadcast(np.zeros(3, np.float32)), "must be an array on the device"),
        (lambda: world.all_reduce(rows.T if odd else rows), r"shape of the input.*\(3, 2\)"),
        (lambda: world.exchange_halo(device.zeros((4, 3, 2) if odd else (5, 2, 3))), "shape of the rows"),
        (lambda: world.broadcast(device.zeros(2, np.int8 if odd else np.uint8)), "elements of the data.*has int8"),
        (lambda: world.broadcast(device.zeros(2, [("a" if odd else "b", "f4")])), "elements of the data.*'a'"),
    ]:
        with pytest.raises(ingot.ArgumentError, match=cause):
            call()
        assert world.all_reduce(device.full(1, rank)).item() == sum(range(size))
    if size > 2:
        with pytest.raises(ingot.ArgumentError, match="shape of the data"):
            world.broadcast(device.zeros(6 if rank == 0 else (3, 2) if odd else (2, 3)))
    if rank < 2:
        with pytest.raises(ingot.ArgumentError, match="shape of the message from rank 0"):
            world.send(rows, 1) if rank == 0 else world.receive(rows.reshape(3, 2), 0)
        with pytest.raises(ingot.ArgumentError, match="must be contiguous"):
            world.send(rows, 1) if rank == 0 else world.receive(rows.T, 0)
        world.send(rows, 1) if rank == 0 else world.receive(device.zeros(6), 0)
print(f"rank {rank} of {size} is right on {device.name} through {world.transport}")
