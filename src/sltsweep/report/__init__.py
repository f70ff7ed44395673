"""From a cube to claims, figures, tables and a page. `python -m sltsweep.report` writes them."""
