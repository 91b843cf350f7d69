<!-- What every version of MuJoCo can load. -->
<mujoco model="yard">
  <compiler autolimits="true"/>
  <option timestep="0.004">
    <flag energy="enable"/>
  </option>
  <size nuserdata="2" memory="2M"/>
  <asset>
    <mesh name="wedge" vertex="0 0 0  .2 0 0  0 .2 0  0 0 .15  .2 .2 0"/>
    <hfield name="bumps" nrow="3" ncol="3" size=".5 .5 .08 .02"/>
    <texture name="tiles" type="2d" builtin="checker" width="128" height="128"/>
    <material name="tiles" texture="tiles"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="4 4 .1" material="tiles"/>
    <geom name="bumps" type="hfield" hfield="bumps" pos="2 0 0"/>
    <geom name="pulley" type="cylinder" size=".05 .1" pos=".2 0 1.12" euler="90 0 0"/>
    <site name="hook" pos="0 0 1.1"/>
    <site name="side" pos=".2 0 1.3"/>
    <body name="upper" pos="0 0 .7">
      <joint name="shoulder" axis="0 1 0" range="-20 20" damping=".1" frictionloss=".05"/>
      <geom name="upper" type="capsule" fromto="0 0 0 .3 0 0" size=".03"/>
      <body name="lower" pos=".3 0 0">
        <joint name="elbow" axis="0 1 0" range="-20 20" damping=".1"/>
        <geom name="lower" type="capsule" fromto="0 0 0 .3 0 0" size=".03"/>
        <site name="tip" pos=".3 0 0"/>
      </body>
    </body>
    <body name="slider" pos="0 1 .049">
      <joint name="rail" type="slide" axis="1 0 0" damping="1"/>
      <geom type="box" size=".05 .05 .05" condim="1" priority="1"/>
    </body>
    <body name="hand" mocap="true" pos="-1 0 .3"/>
    <body name="held" pos="-1 0 .3">
      <freejoint/>
      <geom name="held" type="ellipsoid" size=".1 .08 .06"/>
    </body>
    <body name="crate" pos="1 1 .11">
      <freejoint name="crate"/>
      <geom name="crate" type="box" size=".1 .1 .1" condim="4"/>
      <site name="crate" type="box" size=".11 .11 .11"/>
    </body>
    <body name="wedge" pos=".95 .95 .23">
      <freejoint/>
      <geom name="wedge" type="mesh" mesh="wedge"/>
    </body>
    <body name="ball" pos="2.1 .05 .2">
      <freejoint/>
      <geom name="ball" size=".1" condim="6"/>
    </body>
  </worldbody>
  <tendon>
    <spatial name="rope" range="0 .85" stiffness="5" frictionloss=".1">
      <site site="hook"/>
      <geom geom="pulley" sidesite="side"/>
      <site site="tip"/>
    </spatial>
  </tendon>
  <equality>
    <weld name="grip" body1="hand" body2="held"/>
  </equality>
  <actuator>
    <motor name="elbow" joint="elbow" gear="3"/>
    <position name="rail" joint="rail" kp="20"/>
    <general name="shoulder" joint="shoulder" dyntype="filter" dynprm=".05" gainprm="8"/>
    <muscle name="rope" tendon="rope" lengthrange=".4 1" force="10"/>
  </actuator>
  <sensor>
    <touch site="crate"/>
    <accelerometer site="tip"/>
    <subtreelinvel body="upper"/>
  </sensor>
</mujoco>
