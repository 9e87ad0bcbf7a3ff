"""Adding a user's sounds to a model, and correcting it, from embeddings alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.inference.model_checks import MAX_LABELS
from edgeasc.inference.models import Sound, SoundModel
from edgeasc_export.bank import Bank
from edgeasc_export.sounds.additions import Additions, export_additions
from edgeasc_export.sounds.detectors import fit_veto
from edgeasc_export.sounds.outcomes import Outcome, outcome
from edgeasc_export.sounds.passages import PRESENT, UNSURE, Flags, Passage, throughout
from edgeasc_export.sounds.scoring import answers
from edgeasc_export.sounds.training_set import (
    CORRECTION,
    COVERS,
    FOLDS,
    MIXED,
    RECORDED,
    TrainingSet,
)
from edgeasc_export.sounds.tuning import Limit, averaging, switch, tune

# The bank's household sounds and places may hold the very sound, and so may a user's others.
START = Limit(
    tolerated={
        **dict.fromkeys((*COVERS, "hiss", CORRECTION), 0.0),
        **dict.fromkeys(("household", "place", "tones"), 0.02),
        **dict.fromkeys((RECORDED, MIXED), 0.05),
    },
    lowest=0.5,
    highest=0.9,
    margin=0.5,
)
SUSTAIN = Limit(
    tolerated={**dict.fromkeys((*COVERS, "hiss"), 0.03), RECORDED: 0.1, CORRECTION: 0.0},
    lowest=0.08,
    highest=0.4,
)
# From this probability, the model is taken to hear a sound in a hop.
DETECTED = 0.3

type Mistake = tuple[str | None, Floats]
"""A sound, and hops that are not it. None stands for all of the model's own sounds."""


def add_sounds(
    base: SoundModel,
    passages: Sequence[Passage],
    bank: Bank,
    *,
    mistakes: Sequence[Mistake] = (),
    seed: int = 0,
    progress: Callable[[float, str], None] = lambda share, label: None,
) -> tuple[SoundModel, dict[str, Outcome]]:
    """`base` with a detector for each sound that `passages` hold, and each one's outcome.

    Sounds of `base` that are neither held nor mistaken keep their exact scores.
    """
    rng = np.random.default_rng(seed)
    taught = sorted({label for each in passages for label in each.marks if each.holds(label)})
    new = [label for label in taught if label not in base.labels]
    if len(base.labels) + len(new) > MAX_LABELS:
        raise EdgeascError(f"a model holds at most {MAX_LABELS} sounds: leave some labels out")
    labels = [*base.labels, *new]
    vetoes = _vetoes(base, passages, bank, mistakes, rng)
    corrected = _with(base, base.sounds, {}, vetoes, bank) if vetoes else base
    if not taught:
        return corrected, {}

    examples = TrainingSet(
        [*passages, *_corrections(mistakes, taught), *_excerpts(base, bank, taught)], taught, seed
    )
    detectors, held_out = {}, []
    for done, label in enumerate(taught):
        progress(done / len(taught), label)
        held_out.append(examples.held_out(label, rng))
        detectors[labels.index(label)] = examples.fit(label, rng)
    ends = np.cumsum([len(each) for each in examples.passages])[:-1]
    tuned, on = _tune_and_test(examples, np.split(np.column_stack(held_out), ends))

    for sound in base.sounds:
        if sound.label in tuned:
            # Its settings stay, so its detector must reach their threshold where it met its own.
            shift = logit(min(sound.threshold, 0.99)) - logit(tuned[sound.label].threshold)
            detectors[labels.index(sound.label)].intercept_ += shift
    model = _with(base, (*base.sounds, *(tuned[label] for label in new)), detectors, vetoes, bank)
    return model, _outcomes(corrected, examples, on)


def _with(
    base: SoundModel,
    sounds: tuple[Sound, ...],
    detectors: dict[int, LogisticRegression],
    vetoes: dict[int, LogisticRegression],
    bank: Bank,
) -> SoundModel:
    additions = Additions(base.graph, len(sounds), detectors, vetoes)
    changed = sorted(sounds[index].label for index in {*detectors, *vetoes})
    return replace(
        base,
        graph=export_additions(additions, bank.embeddings[::8, 0]),
        sounds=sounds,
        provenance={**base.provenance, "taught": changed},
    )


def _vetoes(
    base: SoundModel,
    passages: Sequence[Passage],
    bank: Bank,
    mistakes: Sequence[Mistake],
    rng: Generator,
) -> dict[int, LogisticRegression]:
    def detected(embedding: Floats) -> Flags:
        return base.graph.run(embedding)[0] >= DETECTED

    vetoes = {}
    in_bank, in_mistakes = detected(bank.vectors), [detected(hops) for _, hops in mistakes]
    for column, label in enumerate(base.labels):
        mistaken = [
            hops[flags[:, column]]
            for (wrong, hops), flags in zip(mistakes, in_mistakes, strict=True)
            if wrong in (label, None) and flags[:, column].any()
        ]
        if mistaken:
            genuine = [bank.vectors[in_bank[:, column]]]
            genuine += [e.embedding[e.marks[label] == PRESENT] for e in passages if e.holds(label)]
            vetoes[column] = fit_veto(mistaken, genuine, bank.vectors, rng)
    return vetoes


def _corrections(mistakes: Sequence[Mistake], taught: Sequence[str]) -> list[Passage]:
    """Each says nothing of the other sounds."""
    return [
        Passage(
            hops,
            np.ones(len(hops), bool),
            f"{CORRECTION} {number}",
            {label: throughout(UNSURE, len(hops)) for label in taught if label != wrong},
            CORRECTION,
        )
        for number, (wrong, hops) in enumerate(mistakes)
        if wrong in taught
    ]


def _excerpts(base: SoundModel, bank: Bank, taught: Sequence[str]) -> list[Passage]:
    """The bank as passages. None counts against a sound by whose name it goes."""
    count, hops, _ = bank.embeddings.shape
    detected = base.graph.run(bank.vectors)[0].reshape(count, hops, -1).max(axis=1) >= DETECTED
    sounding, unsure = np.ones(hops, bool), throughout(UNSURE, hops)
    passages = []
    for index, embedding in enumerate(bank.embeddings):
        names = {bank.labels[index], *np.compress(detected[index], base.labels)}
        marks = {label: unsure for label in taught if label in names}
        group, kind = f"bank {bank.groups[index]}", str(bank.kinds[index])
        passages.append(Passage(embedding, sounding, group, marks, kind))
    return passages


def _tune_and_test(
    examples: TrainingSet, probabilities: Sequence[Floats]
) -> tuple[dict[str, Sound], list[Flags]]:
    """The settings, and what is on in each passage under those that the other folds chose."""
    passages = examples.passages
    sounds = [Sound(label=x, average_hops=averaging(x, passages)) for x in examples.labels]
    scores = [each for each, _ in switch(sounds, probabilities)]

    def tuned_on(chosen: Flags) -> tuple[Sound, ...]:
        members = np.flatnonzero(chosen).tolist()
        seen = [passages[i] for i in members], [scores[i] for i in members]
        return tune(sounds, *seen, start=START, sustain=SUSTAIN)

    on = [np.zeros(each.shape, bool) for each in scores]
    for fold in range(FOLDS):
        members = np.flatnonzero(examples.folds == fold).tolist()
        results = switch(tuned_on(examples.folds != fold), [probabilities[i] for i in members])
        for index, (_, flags) in zip(members, results, strict=True):
            on[index] = flags
    return dict(zip(examples.labels, tuned_on(np.ones(len(passages), bool)), strict=True)), on


def _outcomes(base: SoundModel, examples: TrainingSet, on: list[Flags]) -> dict[str, Outcome]:
    """The sounds of `base` that were not taught take part, for a new one may be taken for them."""
    recorded = [index for index, each in enumerate(examples.passages) if each.kind == RECORDED]
    others = [label not in examples.labels for label in base.labels]
    results = answers(base, [examples.passages[index] for index in recorded])
    for index, (_, flags) in zip(recorded, results, strict=True):
        on[index] = np.hstack([on[index], flags[:, others]])
    labels = [*examples.labels, *np.compress(others, base.labels).tolist()]
    return {label: outcome(label, examples, labels, on) for label in examples.labels}
