"""Write the credits that ship beside the models.

python -m export.recipes.credits CORPUS
"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from edgeasc.inference.model_file import SHIPPED
from export.recipes.corpus import is_shippable, recordings

HEADING = """\
# Credits for the shipped models

The models and the bank of vectors were trained on altered and mixed excerpts of these recordings.
They hold no audio. The licences are at <https://creativecommons.org/licenses/>,
<https://opendatacommons.org/licenses/odbl/1-0/>, <https://opensource.org/license/mit> and
<https://www.apache.org/licenses/LICENSE-2.0>. The makers listed here do not endorse edgeasc.

The encoder's teachers were YAMNet (Google, Apache-2.0), FireRedVAD (FireRedTeam, Apache-2.0) and
Silero VAD (Silero Team, MIT). None of their weights is in a model.

## Speech

- CC BY 4.0: LibriSpeech and Mini LibriSpeech (Panayotov et al.), speechocean762 (Zhang et al.) and
  FLEURS (Conneau et al.).
- CC0: emoDB (Burkhardt et al.) and Common Voice (Mozilla).
- Some voices were synthesised with eSpeak NG.
"""
TITLES = {
    "places": "Field recordings",
    "esc50": "Freesound clips in ESC-50 (K. J. Piczak, ACM Multimedia 2015)",
    "everyday": "Everyday sounds\n\nThey come from Kitchen20 (Moreaux et al.), UrbanSound8K "
    "(Salamon et al.), the OLPC Berklee sound\nlibrary, OpenVoiceOS and Speech Commands (Warden). "
    "They include information from the Donate-a-cry\ncorpus, which is made available under the "
    "Open Database License 1.0.",
    "rooms": "Room responses",
    "music": "Music",
    "song": "Song",
}


def _section(corpus: Path, name: str) -> Iterator[str]:
    makers = defaultdict(set)
    for row in filter(is_shippable, recordings(corpus, name)):
        maker = re.sub(r", https?://.*", "", row.columns["author"])
        makers[row.columns["licence"].replace("CC-", "CC ")].add(
            re.sub(r"([_*<\[])", r"\\\1", maker)
        )
    yield f"## {TITLES[name]}\n"
    for licence, names in sorted(makers.items()):
        line = f"- {licence}: {'; '.join(sorted(filter(None, names), key=str.casefold))}."
        yield textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False)
    yield ""


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpus: Path) -> None:
    lines = [line for name in TITLES for line in _section(corpus, name)]
    (SHIPPED / "CREDITS.md").write_text("\n".join([HEADING, *lines]), encoding="utf-8")


if __name__ == "__main__":
    main()
