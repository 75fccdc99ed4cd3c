# yaml-language-server: $schema=schema.json
# A round steel rod, twisted by one degree. Units: mm, N, MPa.
mesh:
  generate: {shape: fibres, size: [24, 24, 48], radius: 0.5}
  spacing: 0.5
materials:
  - {labels: 0, void: true}
  - {labels: 1, name: steel, young: 210e3, poisson: 0.3}
analysis:
  type: test
  kind: torsion
  axis: z
  angle: 1
