# Whole learning curves with tens of inputs and outputs: through n ≈ H, over the peak, across the
# switch from large units to small ones, and down to the limit. It takes several CPU hours.
grid:
  - { M: 10, N: 10, H: [10, 15, 40], n: { from: 10, to: 1e12, per_decade: 1 } }
  - { M: 30, N: 30, H: [30, 45, 120], n: { from: 10, to: 1e12, per_decade: 1 } }
