"""The scene's part of the graph: a pool of fixed size, around the engine's own rules."""

import numpy as np

from edgeasc.inference.models import SceneModel
from edgeasc.inference.pool import moments, pool_segments
from edgeasc.inference.schedule import Schedule
from edgeasc.inference.sounding import SoundCounter
from edgeasc.inference.steadier import Steadier
from edgeasc.inference.traceable import Value, where
from edgeasc_export.graphs.builder import Builder
from edgeasc_export.graphs.tensor import Tensor
from edgeasc_export.portable.hop import Hop

# Added to every weight, so that an empty pool, whose verdict is not kept, gives no NaN.
LEAST_WEIGHT = 1e-15


def add_scenes(builder: Builder, model: SceneModel, hop: Hop, embedding: Tensor) -> None:
    """The pool is judged at every hop, and the result is kept where the schedule says so."""
    counter, schedule, steadier = SoundCounter(model.silence_dbfs), Schedule(model), Steadier(model)
    with builder.carrying(counter), builder.carrying(schedule):
        turn = schedule.tick(sounding := counter.sounding(hop.power, whole=hop.whole))

    columns = [
        builder.run(channel.graph, embedding, name=f"channel{number}")[0]
        if channel.graph
        else embedding
        for number, channel in enumerate(model.channels)
    ]
    length, width = pool_segments(model.pool_seconds), sum(x.width for x in model.channels)
    rows = builder.recent("pool", builder.join(*columns, axis=1), (length, width))
    heard = builder.recent("pooled", sounding.to_float(), (length,))

    def summary(span: Value) -> Tensor:
        mask = heard * (span > np.arange(length)[::-1])
        weights = mask if model.weight_column is None else mask * rows[:, model.weight_column]
        return builder.join(*moments(rows, weights + LEAST_WEIGHT), np.add.reduce(mask).reshape(1))

    with builder.carrying(steadier, when=turn.due):
        summaries = builder.join(*map(summary, steadier.spans(turn, steadier.span))).reshape(2, -1)
        verdict = builder.run(model.classifier, summaries, name="classifier")
        steadier.judge(turn, summaries.shaped(2, 2 * width + 1), *verdict)
    labels = len(model.labels)
    builder.output("scene_scores", steadier.scores, (labels,))
    builder.output("scene", where(turn.hushed, labels + 1, steadier.answer), dtype=np.int32)
