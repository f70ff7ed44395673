# From which n it pays to train the hidden layer of a wide network. It needs a cluster:
# docs/findings.md has the forecast.
grid:
  M: 100
  N: 100
  H: 1000
  n: [1e4, 1e5, 1e6, 1e7]
budget: 0 # the first round alone
