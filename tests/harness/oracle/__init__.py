"""A second opinion on the verifier: seeded cases, and a judge that samples them densely in MuJoCo.

`judge` and `rig` import nothing from the product. They read the URDF and the profile themselves.
"""
