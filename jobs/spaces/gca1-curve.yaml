description: gca1 over t
sampler: grid
parameters:
  adapter: gca1
  t: {choices: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9], default: 0.7}
