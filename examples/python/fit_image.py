"""Fits Gaussian blobs to a picture by gradient descent through a Slang kernel, and saves the target beside the fit."""

import argparse
import sys
from pathlib import Path

import ingot
import numpy as np
from numpy.typing import NDArray


def target_picture(device: ingot.Device, path: Path | None, side: int) -> NDArray[np.float32]:
    """Returns the colours of a picture, from 0 to 1, or of a sunset if there is no path."""
    y, x = (np.mgrid[:side, :side] + 0.5) / side
    if path is None:
        sky = np.stack([0.2 + 0.8 * y, 0.2 + 0.4 * y, 0.6 - 0.4 * y], -1)
        sky[np.hypot(x - 0.6, y - 0.5) < 0.15] = 1, 0.9, 0.4
        sky[y > 0.7 + 0.08 * np.sin(7 * x)] = 0.05, 0.2, 0.1
        return sky.astype(np.float32)
    texels = device.load_texture(path).numpy()
    picked = texels[(y * texels.shape[0]).astype(int), (x * texels.shape[1]).astype(int), :3]
    scale = 1 if texels.dtype.kind == "f" else np.iinfo(texels.dtype).max
    return np.asarray(picked / scale, np.float32)


def first_blobs(count: int) -> NDArray[np.float32]:
    blobs = np.zeros((count, 8), np.float32)
    blobs[:, :2] = np.random.default_rng(0).random((count, 2))
    blobs[:, 2:4] = np.log(count) / 2
    blobs[:, 5:] = 0.1
    return blobs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, nargs="?", help="a PNG, JPEG or Radiance file")
    parser.add_argument("-o", "--output", type=Path, default=Path("fit.png"))
    parser.add_argument("--side", type=int, default=64, help="the picture is fitted at this width and height")
    parser.add_argument("--blobs", type=int, default=64)
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args()

    device = ingot.Device()
    draw = device.load(Path(__file__).with_suffix(".slang"), defines={"BLOBS": options.blobs})
    size = (options.side, options.side)
    target = device.array(target_picture(device, options.picture, options.side))
    blobs = device.array(first_blobs(options.blobs))
    picture, mean, square = device.zeros(target.shape), device.zeros(blobs.shape), device.zeros(blobs.shape)

    # All of the descent is one submission.
    with device.record() as descent, descent.repeat(options.steps):
        draw(blobs, picture, size, threads=size)
        error, gradient = picture - target, device.zeros(blobs.shape)
        draw.backward((blobs, gradient), (picture, error), size, threads=size)
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        blobs -= 0.01 * mean * ingot.rsqrt(square + 1e-12)

    def loss() -> float:
        draw(blobs, picture, size, threads=size)
        difference = picture - target
        return float((difference * difference).sum()) / difference.size

    before = loss()
    descent()
    after = loss()
    print(f"{device.name}: the mean squared error went from {before:.4f} to {after:.4f}")
    both = device.full((options.side, 2 * options.side, 4), 1)
    both[..., :3] = ingot.concatenate([target, picture], 1)
    device.texture(both).save(options.output)
    if not after < before:
        sys.exit("the descent did not improve the fit")


if __name__ == "__main__":
    main()
