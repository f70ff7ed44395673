"""The report's figures, in the order of the page."""

from sltsweep.report import beyond, curves, maps
from sltsweep.report.chart import Chart
from sltsweep.report.criteria import criteria
from sltsweep.report.overlays import overlay
from sltsweep.report.results import Results


def charts(results: Results) -> list[Chart]:
    """Those that have something to show."""
    models = results.models
    made = [
        curves.learning_curves(results),
        *(overlay(results, axis) for axis, values in models.axes.items() if len(values) > 1),
        curves.scaling(results),
        maps.ratio_map(results),
        curves.free_energies(results),
        maps.closed_form_map(results),
        maps.lambda_upper_map(results),
        *criteria(results),
    ]
    if "depth" in models.axes:
        made.append(beyond.depth(results))
    if results.cells.G_kernel.notna().any():
        made.append(beyond.two_limits(results))
    if models.has_teacher.any():
        taught = results.of_models(models.has_teacher)
        made += [curves.approximation(taught), curves.estimation(taught)]
    if models.has_teacher.any() or (results.shapes.G2_transitions > 0).any():
        made += [curves.features(results), curves.weight_scale(results)]
    return [chart for chart in made if len(chart.table)]
