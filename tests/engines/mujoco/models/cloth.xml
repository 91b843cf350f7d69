<mujoco model="cloth">
  <option timestep="0.002" solver="CG" integrator="discrete" iterations="20"/>
  <worldbody>
    <geom name="floor" type="plane" size="2 2 .1"/>
    <geom type="sphere" size=".08" pos=".02 .01 0"/>
    <flexcomp name="cloth" type="grid" dim="2" count="4 4 1" spacing=".08 .08 .08" pos="0 0 .1" radius=".01" mass=".1">
      <elasticity young="3e4" poisson=".2" thickness=".002" elastic2d="both" damping=".001"/>
    </flexcomp>
  </worldbody>
</mujoco>
