<!-- A scene with a closed form: an upright mirror along Z, on a grey ground, seen from above.
     The mirror sends rising rays on to the sky, so the ground gets all of a uniform sky's light.
     A sun at 45 degrees towards +X casts a shadow over -1 < x < 0, and doubles over 0 < x < 1. -->
<scene version="3.0.0">
    <sensor type="orthographic">
        <transform name="to_world">
            <scale x="2" y="2"/>
            <lookat origin="0, 8, 0" target="0, 0, 0" up="0, 0, -1"/>
        </transform>
        <film type="hdrfilm">
            <integer name="width" value="32"/>
            <integer name="height" value="32"/>
        </film>
    </sensor>

    <shape type="rectangle" id="ground">
        <transform name="to_world">
            <scale value="500"/>
            <rotate x="1" angle="-90"/>
        </transform>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0.5"/>
        </bsdf>
    </shape>

    <!-- A box, so that triangles are tried too. -->
    <shape type="cube" id="mirror">
        <transform name="to_world">
            <scale x="0.01" y="1" z="1.5"/>
        </transform>
        <bsdf type="conductor"/>
    </shape>

    <!-- A black cap, too low to shade the ground. OptiX meets spheres by a program of their own. -->
    <shape type="sphere" id="cap">
        <point name="center" value="1.5, -1.96, 1.5"/>
        <float name="radius" value="2"/>
        <bsdf type="diffuse">
            <rgb name="reflectance" value="0"/>
        </bsdf>
    </shape>
</scene>
