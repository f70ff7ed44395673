"""WAIC, leave-one-out, WBIC and their kin: of one data set, and over many."""
