# yaml-language-server: $schema=../schemas/scene.json
# For a mobile base with a hand, which starts at the origin and faces along x. Positions are in the map.
format: 1
objects:
  - {name: counter, shape: box, size: [0.6, 1.4, 0.8], position: [2.2, 1.0, 0.4], color: [0.85, 0.83, 0.78]}
  - {name: table, shape: box, size: [1.2, 0.8, 0.7], position: [0.0, -1.8, 0.35], color: [0.72, 0.52, 0.3]}
  - {name: stool, shape: cylinder, size: [0.45, 0.2], position: [1.1, -0.5, 0.225], color: [0.3, 0.45, 0.7]}
  - name: can
    shape: cylinder
    size: [0.12, 0.03]
    position: [2.05, 1.2, 0.86]
    graspable: true
    mass: 0.35
    friction: 0.8
    max_tilt: 0.25
    color: [0.8, 0.1, 0.1]
