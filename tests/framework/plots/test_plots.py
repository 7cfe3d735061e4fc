"""The plots show the numbers that they claim to."""

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

import calibrum
from calibrum import plots
from calibrum.plots import campaign, canvas, marks
from finished_studies import UNIT

pytestmark = pytest.mark.usefixtures("reports_are_written")


def axes_titled(figure, title):
    return next(axes for axes in figure.axes if axes.get_title("left") == title)


def blank():
    return canvas.compose([lambda axes: None]).axes[0]


def test_a_plot_is_a_figure_that_leaves_matplotlib_as_it_was(calibrated):
    before = dict(mpl.rcParams)
    figure = plots.fit(calibrated)
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert dict(mpl.rcParams) == before


def test_plots_take_names_and_say_when_they_do_not_apply(wide, propagated):
    assert [a.get_title("left") for a in plots.marginals(wide, ["v", "u"]).axes] == ["v", "u"]
    assert len(plots.traces(wide, "k[1]").axes) == 2
    with pytest.raises(calibrum.InputError, match="did you mean 'grid'"):
        plots.sensitivity(propagated, "gird")
    for plot in (plots.corner, plots.fit, plots.failures, plots.rounds, plots.discrepancy):
        with pytest.raises(plots.NothingToPlot):
            plot(propagated)


def test_prior_and_posterior_share_one_scale_of_density(calibrated):
    axes = axes_titled(plots.marginals(calibrated), "rate")
    assert axes.get_xscale() == "log"
    x, prior = axes.lines[0].get_data()
    assert prior == pytest.approx(np.diff(np.log(x))[0] / np.log(3 / 0.1), rel=0.05)
    outline = axes.collections[-1].get_paths()[0].vertices
    draws = np.log(calibrated.posterior["rate"])
    peak = np.diff(np.log(x))[0] / (np.sqrt(2 * np.pi) * draws.std())
    assert outline[:, 1].max() == pytest.approx(peak, rel=0.25)


def test_the_corner_regions_hold_their_shares(calibrated):
    draws = np.column_stack([calibrated.posterior[name].ravel() for name in ("start", "rate")])
    light, dark = plots.corner(calibrated).axes[1].collections[0].get_paths()
    assert dark.contains_points(draws).mean() == pytest.approx(0.5, abs=0.04)
    assert light.contains_points(draws).mean() == pytest.approx(0.9, abs=0.04)


def test_the_bars_are_the_sobol_indices(propagated):
    axes = plots.sensitivity(propagated, "sum").axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b", "a"]
    assert [bar.get_width() for bar in axes.containers[0]] == pytest.approx([0.8, 0.2])


class Slopes(calibrum.Analysis):
    def analyse(self, response, rng):
        points, ensemble = response.draws(rng)
        terms = np.column_stack([points, np.ones(len(points))])
        slopes = np.abs(np.linalg.lstsq(terms, ensemble.values())[0][:-1])
        by_input = dict(zip(response.source.prior.names, slopes, strict=True))
        return calibrum.Statistics({"mu_star": by_input})


def test_a_plugins_analysis_is_drawn_by_the_keys_that_its_contract_names():
    result = calibrum.Study(
        parameters={"a": UNIT, "b": UNIT},
        model=lambda a, b: {"y": 2 * a - 5 * b},
        design={"kind": "sobol", "runs": 16},
        analyses=[Slopes()],
    ).run(workers=0)
    axes = plots.sensitivity(result).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b", "a"]
    assert [bar.get_width() for bar in axes.containers[0]] == pytest.approx([5, 2])


def test_a_long_curve_keeps_its_spikes():
    axes, values = blank(), np.zeros(1_000_000)
    values[[123_457, -1]] = 7, -3
    marks.curve(axes, np.arange(len(values)), values)
    x, y = axes.lines[0].get_data()
    assert len(x) < 2000 and (y.max(), y.min()) == (7, -3)
    assert x[y.argmax()] == pytest.approx(123_457, abs=2000)


@pytest.mark.parametrize("regular", [True, False])
def test_a_map_puts_values_in_their_places_and_keeps_a_hole(regular):
    rng = np.random.default_rng(0)
    grid = np.mgrid[0:1:100j, 0:1:100j].reshape(2, -1).T
    places = rng.permutation(grid) if regular else rng.random((10_000, 2))
    places = places[np.linalg.norm(places - 0.5, axis=1) > 0.25] * [10, 1]
    axes = blank()
    marks.draw_map(axes, "", places[:, 0] + 5 * places[:, 1], marks.Coordinates(places))
    mesh = axes.collections[0]
    corners, shown = mesh.get_coordinates(), mesh.get_array()
    x, y = np.moveaxis((corners[1:, 1:] + corners[:-1, :-1]) / 2, -1, 0)
    assert np.abs(shown - (x + 5 * y)).mean() < 0.15
    assert shown.mask[np.hypot(x / 10 - 0.5, y - 0.5) < 0.15].all()


def test_worker_use_leaves_out_a_pause_between_calls():
    class Timed(dict):
        read = dict.__getitem__

    starts = 1e9 + np.array([0, 0, 10, 86_400, 86_400.0])
    result = Timed({"runs/started": starts, "runs/seconds": np.array([10, 20, 10, 20, 10.0])})
    assert campaign.run_times(result)[0].tolist() == [0, 0, 10, 20, 20]
    outline = plots.workers(result).axes[0].collections[0].get_paths()[0].vertices
    assert outline[:, 1].max() == pytest.approx(2) and outline[:, 0].max() == pytest.approx(40)


@pytest.mark.parametrize("limits", [(1000.001, 1000.004), (-3e-12, 3e-12), (1e20, 3e20), (0, 1)])
def test_tick_labels_give_their_values(limits):
    axes = blank()
    axes.set_xlim(limits)
    labels = [t.get_text().replace("\N{MINUS SIGN}", "-") for t in axes.get_xticklabels()]
    values = [float(label.replace(",", "")) for label in labels]
    assert len(values) >= 2
    assert values == pytest.approx(axes.get_xticks(), rel=0, abs=1e-6 * np.ptp(limits))
