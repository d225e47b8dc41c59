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
print(f"rank {rank} of {size} is right on {device.name} through {world.transport}")
