"""Runs in Blender's Python: builds the sphere and shadow scenes by hand, and renders them.

Arguments: a folder of latlong .exr skies that are black below the horizon, and the samples.
Blender is Z-up, so our (x, y, z) is its (x, -z, y).
"""

import json
import math
import sys
import time
from pathlib import Path

import bpy

SIDE = 128


def paint(albedo):
    material = bpy.data.materials.new("Lambertian")
    material.use_nodes = True
    nodes = material.node_tree.nodes
    lambertian = nodes.new("ShaderNodeBsdfDiffuse")
    lambertian.inputs["Color"].default_value = (albedo, albedo, albedo, 1)
    material.node_tree.links.new(lambertian.outputs[0], nodes["Material Output"].inputs["Surface"])
    bpy.context.object.data.materials.append(material)


def add_ball(height, albedo):
    # Fine and flat-shaded: smooth normals would bend the shadow's edge.
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=7, radius=1, location=(0, 0, height))
    paint(albedo)


def build(name):
    """Returns the node that holds the sky."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.mesh.primitive_plane_add(size=1000)
    if name == "sphere":
        paint(0.3)
        add_ball(1, 0.5)
    else:
        paint(0.5)
        add_ball(3.8637, 0)
        bpy.ops.mesh.primitive_cylinder_add(radius=0.08, depth=2.87, location=(0, 0, 1.435))
        paint(0)
    bpy.ops.object.camera_add(location=(0, 0, 8))
    scene = bpy.context.scene
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 5 if name == "sphere" else 14

    scene.world = bpy.data.worlds.new("Sky")
    scene.world.use_nodes = True
    nodes, links = scene.world.node_tree.nodes, scene.world.node_tree.links
    sky, turn, place = map(
        nodes.new, ["ShaderNodeTexEnvironment", "ShaderNodeMapping", "ShaderNodeTexCoord"]
    )
    # The middle of Blender's map faces its +X; ours faces its +Y.
    turn.inputs["Rotation"].default_value = (0, 0, -math.pi / 2)
    links.new(place.outputs["Generated"], turn.inputs["Vector"])
    links.new(turn.outputs[0], sky.inputs["Vector"])
    links.new(sky.outputs["Color"], nodes["Background"].inputs["Color"])
    return sky


def configure(samples):
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.render.resolution_x = scene.render.resolution_y = SIDE
    scene.render.use_persistent_data = True
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.image_settings.color_depth = "32"
    cycles = scene.cycles
    cycles.samples, cycles.use_adaptive_sampling, cycles.use_denoising = samples, False, False
    cycles.max_bounces = cycles.diffuse_bounces = 32
    cycles.sample_clamp_direct = cycles.sample_clamp_indirect = cycles.light_sampling_threshold = 0
    cycles.pixel_filter_type = "BOX"


def main(folder, samples):
    seconds = {}
    for name in "sphere", "shadow":
        sky = build(name)
        configure(samples)
        for path in sorted(folder.glob("*.exr")):
            sky.image = bpy.data.images.load(str(path))
            bpy.context.scene.render.filepath = str(folder / name / path.name)
            start = time.perf_counter()
            bpy.ops.render.render(write_still=True)
            seconds[f"{name}/{path.name}"] = time.perf_counter() - start
    (folder / "seconds.json").write_text(json.dumps({"version": bpy.app.version_string, **seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
