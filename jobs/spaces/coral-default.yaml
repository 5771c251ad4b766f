description: CORAL on its defaults
sampler: grid
parameters:
  adapter: coral
