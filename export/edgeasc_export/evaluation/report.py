"""One HTML page that needs no other file and no network."""

import jinja2

from edgeasc_export.evaluation import wording
from edgeasc_export.evaluation.measures import Figures


def render_page(template: str, figures: Figures, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(figures=figures, **values)


def render_report(figures: Figures) -> str:
    from edgeasc_export.evaluation import charts  # Matplotlib is slow to import.

    return render_page(
        "scenes.html",
        figures,
        protocol=wording.protocol(figures),
        headline=wording.headline(figures),
        wording=wording,
        seconds_chart=charts.seconds_chart(figures["streaming"]["accuracy_by_seconds"]),
        calibration_chart=charts.calibration_chart(figures["calibration"]["bins"]),
    )
