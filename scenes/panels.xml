<!-- Lambertian panels of known albedo, flat and at 16 bearings: do surfaces keep their colour? -->
<scene version="3.0.0">
    <default name="resolution" value="128"/>
    <default name="spp" value="256"/>

    <integrator type="path"/>

    <!-- From above: +X to the right, -Z to the top. -->
    <sensor type="orthographic">
        <transform name="to_world">
            <scale x="2.5" y="2.5"/>
            <lookat origin="0, 8, 0" target="0, 0, 0" up="0, 0, -1"/>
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

    <shape type="ply" id="panels">
        <string name="filename" value="panels.ply"/>
        <boolean name="face_normals" value="true"/>
        <bsdf type="diffuse">
            <texture type="mesh_attribute" name="reflectance">
                <string name="name" value="face_albedo"/>
            </texture>
        </bsdf>
    </shape>
</scene>
