"""Figures as the tables and sentences that the terminal and the report share."""

from edgeasc.text import printable, table
from edgeasc_export.datasets.text import listed
from edgeasc_export.evaluation.measures import MEASURES, Figures
from edgeasc_export.evaluation.streams import SETTLED_SECONDS

TITLES = dict(zip(MEASURES, ("Accuracy", "Balanced accuracy", "Precision", "F1"), strict=True))
OWN_DATA = " If the model was trained on any of this audio, the figures are too high."


def percent(value: float | None, std: float | None = None) -> str:
    if value is None:
        return "-"
    return f"{100 * value:.1f}" + ("" if std is None else f" ± {100 * std:.1f}")


def protocol(figures: Figures) -> str:
    count, silent = len(figures["folds"]), figures["silent_clips"]
    kind = "given folds" if figures["given_folds"] else "folds by group"
    return (
        f"{figures['clips']} clips of up to {figures['clip_seconds']:g} s"
        + (f", without {silent} silent ones." if silent else ".")
        + (f" ± is the standard deviation over {count} {kind}." if count > 1 else "")
        + (OWN_DATA if "model" in figures else "")
    )


def headline(figures: Figures) -> list[list[str]]:
    return [
        ["Right on a stream, % of time", percent(figures["streaming"]["right_share"])],
        ["Wrong clips", f"{figures['wrong_clips']} of {figures['clips']}"],
        *([f"{title}, %", percent(**figures[name])] for name, title in TITLES.items()),
    ]


def class_rows(figures: Figures) -> list[list[str]]:
    names = ("precision", "recall", "f1")
    return [["Label", "Clips", "Precision, %", "Recall, %", "F1, %"]] + [
        [label, str(own["clips"]), *(percent(**own[name]) for name in names)]
        for label, own in figures["classes"].items()
    ]


def confusion_rows(figures: Figures) -> list[list[str]]:
    return [["Label", "Taken for", "Clips", "Share, %"]] + [
        [pair["label"], pair["taken_for"], str(pair["clips"]), percent(pair["share"])]
        for pair in figures["most_confused"]
    ]


def fold_rows(figures: Figures) -> list[list[str]]:
    return [["Fold", "Clips", *(f"{title}, %" for title in TITLES.values())]] + [
        [fold["name"], str(fold["clips"]), *(percent(fold[name]) for name in TITLES)]
        for fold in figures["folds"]
    ]


def file_rows(figures: Figures) -> list[list[str]]:
    return [["File", "Label", "Taken for", "Wrong clips", "Label's score"]] + [
        [
            f"{file['path']} {file['range']}".strip(),
            file["label"],
            file["taken_for"],
            f"{file['wrong_clips']} of {file['clips']}",
            f"{file['own_score']:.2f}",
        ]
        for file in figures["worst_files"]
    ]


def _stream_rows(stream: Figures) -> list[list[str]]:
    if not stream["hours"]:
        return []
    spacing = f"a new scene every {stream['seconds_between_cuts']:.0f} s on average"
    right = f"{stream['right_share']:.1%} of the time"
    if (settled := stream["settled_right_share"]) is not None:
        right += f"; {settled:.1%} from {SETTLED_SECONDS} s after a change"
    return [
        ["The stream", f"{60 * stream['hours']:.1f} min of sound, with {spacing}"],
        ["The published scene is right", right],
        ["The best score is right", f"{stream['best_score_right_share']:.1%} of the time"],
    ]


def behaviour_rows(figures: Figures) -> list[list[str]]:
    stream = figures["streaming"]
    points = stream["accuracy_by_seconds"]
    marks = [p for p in points[:-1] if p["seconds"] in (1, 2, 5, 10, 20)] + points[-1:]
    curve = ", ".join(f"{p['best_score']:.0%} at {p['seconds']:g} s" for p in marks)
    delay = f"{stream['cuts_followed']} of {stream['cuts']} cuts followed"
    if stream["cuts_followed"]:
        delay = f"{stream['median_delay_seconds']:.1f} s (median); {delay}"
    changes = "not measured: no recording outlasts the pool"
    if stream["steady_hours"]:
        changes = (
            f"{stream['false_changes_per_hour']:.1f} ({stream['false_changes']} in "
            f"{60 * stream['steady_hours']:.1f} min, {stream['false_changes_with_unknown']} of "
            'them to or from "unknown")'
        )
    rows = [
        *_stream_rows(stream),
        ["Accuracy by seconds of audio", curve],
        ["Delay after a scene change", delay],
        ["False changes an hour", changes],
        ["Expected calibration error", f"{figures['calibration']['expected_error']:.3f}"],
        ['Answered "unknown"', f"{figures['unknown_share']:.1%} of clips"],
    ]
    if (untaught := figures["untaught"]) and untaught["clips"]:
        share = f'"unknown" for {untaught["unknown_share"]:.1%} of {untaught["clips"]} more clips'
        rows.append(["Labels the model lacks", f"{share} ({listed(untaught['labels'])})"])
    return rows


def summary(figures: Figures) -> str:
    """For the terminal."""
    return "\n\n".join(
        (
            f"{printable(figures['title'])}\n{protocol(figures)}",
            table(headline(figures)),
            table(class_rows(figures)),
            *([table(confusion_rows(figures), left=2)] if figures["most_confused"] else []),
            table(behaviour_rows(figures), left=2),
        )
    )
