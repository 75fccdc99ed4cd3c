# yaml-language-server: $schema=schema.json
# The effective stiffness of a gyroid cell of titanium, in MPa.
mesh:
  generate: {shape: gyroid, size: [48, 48, 48], volume_fraction: 0.3}
materials:
  - {labels: 0, void: true}
  - {labels: 1, name: titanium, young: 110e3, poisson: 0.34}
analysis:
  type: homogenization
