# From which n it pays to train the hidden layer of a wide network, in about 45 CPU minutes.
grid:
  M: 100
  N: 100
  H: 1000
  n: [1e4, 1e5, 1e6, 1e7]
budget: 0 # the first round alone
