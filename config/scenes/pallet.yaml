# yaml-language-server: $schema=../schemas/scene.json
# Cartons to be put on a pallet, for an arm with a suction cup. Positions are in the robot's base frame.
format: 1
objects:
  - {name: table, shape: box, size: [1.6, 1.6, 0.1], position: [0.3, 0.0, -0.05], touchable: true, color: [0.6, 0.6, 0.6]}
  - {name: pallet, shape: box, size: [0.3, 0.4, 0.03], position: [0.5, 0.3, 0.015], color: [0.72, 0.6, 0.45]}
  - {name: carton_1, shape: box, size: [0.12, 0.16, 0.08], position: [0.42, -0.18, 0.04], graspable: true, mass: 0.6, tf_frame: carton_1, color: [0.75, 0.55, 0.3]}
  - {name: carton_2, shape: box, size: [0.12, 0.16, 0.08], position: [0.6, -0.22, 0.04], orientation: [0.0, 0.0, 0.1494, 0.9888], graspable: true, mass: 0.9, tf_frame: carton_2, color: [0.7, 0.5, 0.28]}
  - {name: carton_3, shape: box, size: [0.12, 0.16, 0.08], position: [0.36, -0.42, 0.04], orientation: [0.0, 0.0, -0.3429, 0.9394], graspable: true, mass: 1.2, tf_frame: carton_3, color: [0.8, 0.6, 0.35]}
