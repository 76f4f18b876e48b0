# yaml-language-server: $schema=../schemas/scene.json
# The Panda's demo: a cup of beads in a shelf, a bowl, and a bottle that has fallen over.
format: 1
complete: true
objects:
  - {name: table, shape: box, size: [1.3, 1.7, 0.1], position: [0.35, 0.0, -0.05], touchable: true, color: [0.72, 0.6, 0.45]}

  - {name: shelf, shape: box, size: [0.44, 0.22, 0.02], position: [0.3, 0.66, 0.2], color: [0.9, 0.88, 0.82]}
  - {name: shelf_top, shape: box, size: [0.44, 0.22, 0.02], position: [0.3, 0.66, 0.43], color: [0.9, 0.88, 0.82]}
  - {name: shelf_left, shape: box, size: [0.02, 0.22, 0.44], position: [0.07, 0.66, 0.22], color: [0.9, 0.88, 0.82]}
  - {name: shelf_right, shape: box, size: [0.02, 0.22, 0.44], position: [0.53, 0.66, 0.22], color: [0.9, 0.88, 0.82]}

  - name: cup
    shape: cylinder
    size: [0.09, 0.03]
    wall: 0.004
    position: [0.28, 0.59, 0.255]
    graspable: true
    mass: 0.08
    friction: 0.8
    tf_frame: cup
    color: [0.85, 0.15, 0.12]

  - &bead
    name: bead_1
    shape: sphere
    size: [0.01]
    position: [0.292, 0.59, 0.224]
    graspable: true
    mass: 0.01
    friction: 0.8
    tf_frame: bead_1
    color: [1.0, 0.8, 0.1]
  - {<<: *bead, name: bead_2, tf_frame: bead_2, position: [0.274, 0.6005, 0.224]}
  - {<<: *bead, name: bead_3, tf_frame: bead_3, position: [0.274, 0.5795, 0.224]}

  - {name: bowl, shape: cylinder, size: [0.04, 0.095], wall: 0.005, position: [0.56, 0.16, 0.02], color: [0.15, 0.35, 0.7]}

  - name: bottle
    shape: cylinder
    size: [0.16, 0.026]
    position: [0.5, -0.27, 0.026]
    orientation: [0.0, 0.7071068, 0.0, 0.7071068]
    graspable: true
    mass: 0.2
    friction: 0.8
    tf_frame: bottle
    color: [0.15, 0.6, 0.3]
