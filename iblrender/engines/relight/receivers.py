"""Receivers: the Lambertian points whose mean outgoing radiance is a pixel or a surface patch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from iblrender.base.arrays import BoolArray, FloatArray, IntArray
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import (
    Landing,
    camera_ray,
    follow,
    lattice,
    ray_through,
    to_floats,
    to_rows,
    to_uints,
)

_POINTS_PER_PIXEL = 256  # holds an edge's coverage to 0.6%
_MOMENT_SAMPLES = 4096  # and this to 0.08%, wherever no shadow falls
_LANES = 2**20
_AFFINE_TOLERANCE, _FLATNESS = 0.02, 0.001  # of a pixel's width: along the plane, and across it


@dataclass(frozen=True, eq=False)
class Points:
    position: FloatArray
    """Lifted just off the surface."""
    normal: FloatArray
    weight: FloatArray
    """RGB: the albedo, times what mirrors and glass let through on the way."""

    @staticmethod
    def of(landing: Landing) -> "Points":
        position, normal, weight = surface_point(landing)
        dr.eval(position, normal, weight)
        return Points(to_rows(position), to_rows(normal), to_rows(weight))

    def __getitem__(self, chosen: Any) -> "Points":
        return Points(self.position[chosen], self.normal[chosen], self.weight[chosen])

    def packed(self) -> FloatArray:
        """Eight floats each, for one vector load: the normal's length carries the weight's sum."""
        total = self.weight.sum(axis=-1, keepdims=True)
        chroma = self.weight[..., :2] / np.maximum(total, 1e-30)
        return np.concatenate([self.position, self.normal * total, chroma], -1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Receivers:
    points: FloatArray
    """Packed points, receiver after receiver."""
    extent: IntArray
    """Each receiver's first point and its number of points, which is a power of two."""
    spans: FloatArray
    """For a pixel on one plane, which has one point: the two sides of its footprint, else 0."""
    moment: FloatArray
    """Mean of normal × weight, (receivers, 3, 3). It gives unshadowed light exactly."""

    def __len__(self) -> int:
        return len(self.extent)

    @staticmethod
    def of(groups: Points) -> "Receivers":
        """From points of shape (receivers, points, 3)."""
        count, size, _ = groups.position.shape
        return Receivers(
            groups.packed().reshape(-1, 8),
            np.stack([np.arange(count) * size, np.full(count, size)], axis=1),
            np.zeros((count, 8), np.float32),
            groups.normal.transpose(0, 2, 1) @ groups.weight / size,
        )


class DeviceReceivers:
    def __init__(self, receivers: Receivers) -> None:
        self.count = len(receivers)
        self.moment = np.ascontiguousarray(receivers.moment.transpose(1, 2, 0))
        """(axis, channel, receiver)."""
        self._points = to_floats(receivers.points)
        self._extent = to_uints(receivers.extent)
        self._spans = to_floats(receivers.spans)

    def point(self, receiver: Jit, index: Jit, across: Jit, down: Jit) -> tuple[Jit, Jit, Jit]:
        """Position, normal and weight: of stored point `index`, or at a place in a plane pixel."""
        first, count = dr.gather(mi.Vector2u, self._extent, receiver)
        position, normal, weight = unpacked(self._points, first + (index & (count - 1)))
        spans = dr.gather(mi.ArrayXf, self._spans, receiver, shape=(8, dr.width(receiver)))
        return position + _vector(spans, 0) * across + _vector(spans, 4) * down, normal, weight


def unpacked(points: Jit, index: Jit) -> tuple[Jit, Jit, Jit]:
    """Position, normal and weight of one of the points that `Points.packed` gave."""
    packed = dr.gather(mi.ArrayXf, points, index, shape=(8, dr.width(index)))
    total = dr.norm(_vector(packed, 3))
    normal = dr.select(total > 0, _vector(packed, 3) / total, mi.Vector3f(0, 1, 0))
    blue = dr.maximum(1 - packed[6] - packed[7], 0)
    return mi.Point3f(_vector(packed, 0)), normal, total * mi.Color3f(packed[6], packed[7], blue)


def surface_point(landing: Landing) -> tuple[Jit, Jit, Jit]:
    normal, albedo = landing.lambertian()
    weight = dr.select(landing.escaped, 0, albedo * landing.weight)
    counts = dr.max(weight) > 0
    position = dr.select(counts, landing.hit.spawn_ray(normal).o, 0)
    return position, dr.select(counts, normal, 0), weight


def trace_pixels(scene: Jit, pixels: int) -> Receivers:
    step = _LANES // _POINTS_PER_PIXEL
    parts = [_trace(scene, np.arange(at, min(at + step, pixels))) for at in range(0, pixels, step)]
    sizes = np.concatenate([part.extent[:, 1] for part in parts])
    return Receivers(
        np.concatenate([part.points for part in parts]),
        np.stack([np.cumsum(sizes) - sizes, sizes], axis=1).astype(np.uint32),
        np.concatenate([part.spans for part in parts]),
        np.concatenate([part.moment for part in parts]),
    )


def _trace(scene: Jit, pixels: IntArray) -> Receivers:
    plane, corner, spans = _plane_pixels(scene, pixels)
    sizes = np.where(plane, 1, _POINTS_PER_PIXEL)
    points = np.empty((sizes.sum(), 8), np.float32)
    points[np.repeat(plane, sizes)] = corner[plane].packed()
    moment = corner.normal[:, :, None] * corner.weight[:, None]
    if not plane.all():
        others = Points.of(_land(scene, pixels[~plane], _POINTS_PER_PIXEL))
        points[np.repeat(~plane, sizes)] = others.packed()
        moment[~plane] = _moments(scene, pixels[~plane])
    return Receivers(points, np.stack([sizes, sizes], axis=1), spans * plane[:, None], moment)


def _plane_pixels(scene: Jit, pixels: IntArray) -> tuple[BoolArray, Points, FloatArray]:
    """Which pixels see one plane of one albedo, with the corner and sides of their footprints."""

    def seen_at(pixel: Jit, across: Jit, down: Jit) -> tuple[Landing, Jit, Jit, Jit]:
        landing = follow(scene, ray_through(scene, pixel, across, down), mi.Float(0.5))
        return landing, *surface_point(landing)

    each = to_uints(pixels)
    corner, right, below = (Points.of(seen_at(each, *at)[0]) for at in ((0, 0), (1, 0), (0, 1)))
    spans = np.zeros((len(pixels), 8), np.float32)
    spans[:, :3], spans[:, 4:7] = right.position - corner.position, below.position - corner.position
    for side in spans[:, :3], spans[:, 4:7]:
        # A corner may lie just over a crease, and points under the plane would be black.
        side -= corner.normal * np.sum(side * corner.normal, axis=1, keepdims=True)
    single = Receivers.of(corner[:, None])
    model = DeviceReceivers(Receivers(single.points, single.extent, spans, single.moment))

    # Hold that model to rays all over the pixel, pushed out to reach its borders.
    lane = dr.arange(mi.UInt32, len(pixels) * 64)
    number = lane // 64
    across, down = (dr.clip(lattice(lane % 64, axis, number) * 1.2 - 0.1, 0, 1) for axis in (0, 1))
    landing, position, normal, weight = seen_at(dr.gather(mi.UInt32, each, number), across, down)
    model_position, model_normal, model_weight = model.point(number, mi.UInt32(0), across, down)
    width = dr.gather(mi.Float, to_floats(np.linalg.norm(spans[:, :3], axis=1)), number)
    in_place = dr.norm(position - model_position) <= _AFFINE_TOLERANCE * width
    in_place &= dr.abs(dr.dot(position - model_position, normal)) <= _FLATNESS * width
    alike = in_place & (dr.norm(normal - model_normal) < 1e-4)
    fits = (alike | (dr.max(weight) == 0)) & (dr.norm(weight - model_weight) < 1e-5)
    plane = np.array(fits & (landing.events == 0)).reshape(-1, 64).all(axis=1)
    return np.asarray(plane), corner, spans


def _land(scene: Jit, pixels: IntArray, samples: int) -> Landing:
    lane = dr.arange(mi.UInt32, len(pixels) * samples)
    pixel, index = dr.gather(mi.UInt32, to_uints(pixels), lane // samples), lane % samples
    return follow(scene, camera_ray(scene, pixel, index, pixel), lattice(index, 2, pixel))


def _moments(scene: Jit, pixels: IntArray) -> FloatArray:
    moments = []
    for part in np.array_split(pixels, -(-len(pixels) * _MOMENT_SAMPLES // _LANES)):
        _, normal, weight = surface_point(_land(scene, part, _MOMENT_SAMPLES))
        products = [along * channel for along in normal for channel in weight]
        dr.eval(products)
        moments.append(np.stack([dr.block_sum(p, _MOMENT_SAMPLES) for p in products], axis=1))
    return np.asarray(np.concatenate(moments).reshape(-1, 3, 3) / _MOMENT_SAMPLES)


def _vector(packet: Jit, start: int) -> Jit:
    return mi.Vector3f(packet[start], packet[start + 1], packet[start + 2])
