description: cascaded-gca3 over t and γ
sampler: grid
parameters:
  adapter: cascaded-gca3
  dim: 200
  gamma: {choices: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9], default: 0.5}
  t: {choices: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9], default: 0.3}
