<!-- The scene round a mesh file. mesh_scene.py names the file and its material, sets it on the
     ground, and aims the camera. -->
<scene version="3.0.0">
    <integrator type="path"/>

    <sensor type="perspective">
        <float name="fov" value="$fov"/>
        <float name="far_clip" value="1e6"/>
        <film type="hdrfilm">
            <integer name="width" value="128"/>
            <integer name="height" value="128"/>
        </film>
    </sensor>

    <shape type="disk" id="ground">
        <transform name="to_world">
            <scale value="100000"/>
            <rotate x="1" angle="-90"/>
        </transform>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.3"/>
        </bsdf>
    </shape>

    <bsdf type="diffuse" id="matte">
        <rgb name="reflectance" value="0.7"/>
    </bsdf>

    <bsdf type="roughplastic" id="glossy">
        <rgb name="diffuse_reflectance" value="0.55, 0.05, 0.03"/>
        <float name="alpha" value="0.08"/>
    </bsdf>

    <bsdf type="roughconductor" id="metal">
        <string name="material" value="Au"/>
        <float name="alpha" value="0.15"/>
    </bsdf>

    <bsdf type="dielectric" id="glass">
        <float name="int_ior" value="1.5"/>
        <float name="ext_ior" value="1"/>
    </bsdf>

    <!-- For a mesh that shows the backs of faces. On others it would only put bright specks on the outline. -->
    <bsdf type="twosided" id="both_sides">
        <ref id="$opaque"/>
    </bsdf>

    <shape type="$format" id="mesh">
        <ref id="$material"/>
    </shape>
</scene>
