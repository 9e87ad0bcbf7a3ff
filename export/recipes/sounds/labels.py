"""What the corpus's labels mean for the twelve shipped sounds."""

from edgeasc_export.datasets import Recording

# Each sound, and the labels that are examples of it.
SOUNDS = {
    "alarm": ("alarm", "clock_alarm"),
    "baby_cry": ("baby_cry", "crying_baby"),
    "cat": ("cat",),
    "cough": ("cough", "coughing"),
    "dog": ("dog",),
    "glass_break": ("glass_break", "glass_breaking"),
    "knock": ("door_wood_knock",),
    "music": ("music", "song", "street_music"),
    "running_water": ("running_water", "pouring_water"),
    "siren": ("siren",),
    "snore": ("snore", "snoring"),
    "vacuum": ("vacuum", "vacuum_cleaner"),
}
# Recordings with these labels hold the sound at times, and so count neither for it nor against.
DOUBTFUL = {
    "alarm": ("doorbell", "microwave"),
    "music": ("cafe", "crowd", "shop", "station"),
    "running_water": (
        *("brushing_teeth", "clean_dishes", "home", "kitchen"),
        *("toilet_flush", "water", "water_drops"),
    ),
}
# These go on for minutes, so a short recording of one is looped.
LASTING = ("music", "running_water", "siren", "vacuum")
# A score is the mean of so many hops: long for those, and short enough for a bark to show at once.
AVERAGE_HOPS = {
    **dict.fromkeys(SOUNDS, 2),
    **dict.fromkeys(("alarm", "baby_cry", "snore"), 4),
    **dict.fromkeys(LASTING, 8),
    "music": 12,
}
TALK, SONG, ROOM_TONE, UNLABELLED = "speech", "song", "room_tone", "unlabelled"


def sound_of(label: str) -> str | None:
    return next((sound for sound, labels in SOUNDS.items() if label in labels), None)


def material(recording: Recording) -> str:
    """What it serves as in a mixture. Song is apart from other music, to be laid over it."""
    return SONG if recording.label == SONG else sound_of(recording.label) or recording.label


def doubts_about(label: str) -> list[str]:
    return [sound for sound, labels in DOUBTFUL.items() if label in labels]
