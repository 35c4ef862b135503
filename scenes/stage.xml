<!-- The objects of the other four scenes, a mirror ball and a glossy one, under the open sky.
     It is the picture for figures, and is not scored. -->
<scene version="3.0.0">
    <default name="resolution" value="128"/>
    <default name="spp" value="256"/>

    <integrator type="path"/>

    <!-- Looks along -X, so that a sun in the middle of a latlong map lights it from the right. -->
    <sensor type="perspective">
        <float name="fov" value="47"/>
        <float name="far_clip" value="1e6"/>
        <transform name="to_world">
            <lookat origin="10.6, 4, 0" target="0, 1.35, 0" up="0, 1, 0"/>
        </transform>
        <film type="hdrfilm">
            <integer name="width" value="$resolution"/>
            <integer name="height" value="$resolution"/>
            <rfilter type="box"/>
        </film>
        <sampler type="multijitter">
            <integer name="sample_count" value="$spp"/>
        </sampler>
    </sensor>

    <!-- So wide that it meets the sky within a pixel at any size. A rectangle would lose precision. -->
    <shape type="disk" id="ground">
        <transform name="to_world">
            <scale value="100000"/>
            <rotate x="1" angle="-90"/>
        </transform>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.3"/>
        </bsdf>
    </shape>

    <shape type="sphere" id="sphere">
        <point name="center" value="-2.4, 1.15, -3.3"/>
        <float name="radius" value="1.15"/>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.7"/>
        </bsdf>
    </shape>

    <shape type="sphere" id="mirror">
        <point name="center" value="-2.4, 1.7, 0.2"/>
        <float name="radius" value="1.7"/>
        <bsdf type="conductor"/>
    </shape>

    <shape type="sphere" id="glossy">
        <point name="center" value="-0.2, 1, 2.8"/>
        <float name="radius" value="1"/>
        <bsdf type="roughplastic">
            <rgb name="diffuse_reflectance" value="0.55, 0.05, 0.03"/>
            <float name="alpha" value="0.08"/>
        </bsdf>
    </shape>

    <shape type="sphere" id="glass">
        <point name="center" value="3.8, 0.9, -1.25"/>
        <float name="radius" value="0.85"/>
        <bsdf type="dielectric">
            <float name="int_ior" value="1.5"/>
            <float name="ext_ior" value="1"/>
        </bsdf>
    </shape>

    <shape type="sphere" id="ball">
        <point name="center" value="1.9, 1.25, -3.3"/>
        <float name="radius" value="0.3"/>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.02"/>
        </bsdf>
    </shape>

    <shape type="cylinder" id="post">
        <point name="p0" value="1.9, 0, -3.3"/>
        <point name="p1" value="1.9, 0.96, -3.3"/>
        <float name="radius" value="0.03"/>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.02"/>
        </bsdf>
    </shape>

    <shape type="ply" id="panels">
        <string name="filename" value="panels.ply"/>
        <boolean name="face_normals" value="true"/>
        <transform name="to_world">
            <scale value="0.52"/>
            <rotate y="1" angle="90"/>
            <translate x="3.7" z="1.4"/>
        </transform>
        <bsdf type="diffuse">
            <texture type="mesh_attribute" name="reflectance">
                <string name="name" value="face_albedo"/>
            </texture>
        </bsdf>
    </shape>
</scene>
