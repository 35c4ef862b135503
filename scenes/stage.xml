<!-- The objects of the other four scenes in one oblique view, for figures. It is not scored. -->
<scene version="3.0.0">
    <default name="resolution" value="128"/>
    <default name="spp" value="256"/>

    <integrator type="path"/>

    <!-- Looks along -X, so that a sun in the middle of a latlong map lights it from the right. -->
    <sensor type="perspective">
        <float name="fov" value="22"/>
        <transform name="to_world">
            <lookat origin="17, 13, 0" target="0, 0.55, 0" up="0, 1, 0"/>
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

    <shape type="rectangle" id="ground">
        <transform name="to_world">
            <scale value="500"/>
            <rotate x="1" angle="-90"/>
        </transform>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.3"/>
        </bsdf>
    </shape>

    <shape type="sphere" id="sphere">
        <point name="center" value="-1.7, 1.15, -1.5"/>
        <float name="radius" value="1.15"/>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.7"/>
        </bsdf>
    </shape>

    <shape type="sphere" id="glass">
        <point name="center" value="2.3, 1.02, -1.6"/>
        <float name="radius" value="0.95"/>
        <bsdf type="dielectric">
            <float name="int_ior" value="1.5"/>
            <float name="ext_ior" value="1"/>
        </bsdf>
    </shape>

    <shape type="sphere" id="ball">
        <point name="center" value="-2.6, 2.2, 1.7"/>
        <float name="radius" value="0.5"/>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.02"/>
        </bsdf>
    </shape>

    <shape type="cylinder" id="post">
        <point name="p0" value="-2.6, 0, 1.7"/>
        <point name="p1" value="-2.6, 1.71, 1.7"/>
        <float name="radius" value="0.04"/>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.02"/>
        </bsdf>
    </shape>

    <shape type="ply" id="panels">
        <string name="filename" value="panels.ply"/>
        <boolean name="face_normals" value="true"/>
        <transform name="to_world">
            <scale value="0.75"/>
            <rotate y="1" angle="90"/>
            <translate x="1.6" z="1.6"/>
        </transform>
        <bsdf type="diffuse">
            <texture type="mesh_attribute" name="reflectance">
                <string name="name" value="face_albedo"/>
            </texture>
        </bsdf>
    </shape>
</scene>
