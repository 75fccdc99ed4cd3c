# yaml-language-server: $schema=schema.json
# The sandstone of rock.yaml with brine in its pores. GPa and g/cm³ give km/s.
mesh:
  generate: {shape: sphere, size: [32, 32, 32], radius: 0.6}
materials:
  - {labels: 0, name: brine, bulk: 2.5, shear: 0, density: 1.03}
  - {labels: 1, name: quartz, bulk: 37, shear: 44, density: 2.65}
analysis:
  type: homogenization
output:
  fields: []
