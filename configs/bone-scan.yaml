# yaml-language-server: $schema=schema.json
# From a grey HR-pQCT scan and its two masks to stiffness and failure load. Units: mm, N, MPa, mg HA/cm³.
mesh:
  file: scans/young_grey.aim
  calibrate: true
  smooth: {sigma: 0.8, support: 1}
  regions: [scans/young_cort.aim, scans/young_trab.aim]
materials:
  - {region: 1, above: 450, name: cortical, young: 8748, poisson: 0.3}
  - {region: 2, above: 320, name: trabecular, young: 8748, poisson: 0.3}
  - {region: [0, 1, 2], name: marrow, void: true}
analysis:
  type: test
  strain: -0.01
output:
  fields: [displacement, von_mises, energy_density]
  images: nifti
