# The default sweep: twelve small networks, from a few samples to the asymptote.
# config/README.md explains every key. `sltsweep plan FILE` forecasts the cost of a change.
name: default # results go to results/default/
grid:
  M: [1, 2] # inputs
  N: [1, 2] # outputs
  H: [2, 4, 8] # hidden units
  n: { from: 10, to: 1e12, per_decade: 1 } # training samples; large n costs no more than small
precision: 0.02 # relative standard error of G1 and G2; half of it costs up to four times the CPU
seed: 0
