<!-- A grey Lambertian sphere on a ground: how much light, from where, in what colour? -->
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

    <shape type="sphere" id="sphere">
        <point name="center" value="0, 1, 0"/>
        <float name="radius" value="1"/>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.5"/>
        </bsdf>
    </shape>
</scene>
