"""The repertoire: which actions people make together, and how often.

An action is an AU ("AU12") or a movement that has no label of its own ("teeth").
"""

from dataclasses import dataclass, field

# A region of the face takes part in one gesture at a time, so an AU's events never overlap.
REGIONS = {
    "brows": ("AU1", "AU2", "AU4", "AU9"),
    "eyes": ("AU5", "AU6", "AU7", "AU43"),
    "mouth": (
        *("AU10", "AU12", "AU14", "AU15", "AU16", "AU17", "AU18", "AU20", "AU24"),
        *("teeth", "funnel", "suck", "puff", "skew"),
    ),
    "jaw": ("lips", "laugh", "jaw", "chew"),
}
REGION = {action: region for region, actions in REGIONS.items() for action in actions}


@dataclass(frozen=True)
class Gesture:
    actions: tuple[str, ...]
    rate: float  # how often it occurs, relative to the others
    extras: dict[str, float] = field(default_factory=dict)  # the chances that these join in
    one_sided: float = 0  # the chance that only one side makes it
    in_conversation: bool = False


GESTURES = (
    Gesture(("AU1", "AU2"), 3.4, {"AU5": 0.35}, in_conversation=True),
    Gesture(("AU1", "AU2", "jaw"), 1, {"AU5": 0.75}),  # surprise
    Gesture(("AU1", "AU2", "AU12"), 0.6, {"teeth": 0.6, "AU5": 0.3}),
    Gesture(("AU1", "AU2", "AU4"), 0.4, {"AU5": 0.7, "AU20": 0.6, "lips": 0.6}),  # fear
    Gesture(("AU1",), 0.9, one_sided=0.08),
    Gesture(("AU1", "AU4"), 1.1, {"AU15": 0.4, "AU17": 0.3, "AU7": 0.2}),  # sadness
    Gesture(("AU2",), 1.1, one_sided=0.65),
    Gesture(("AU4",), 2.6, {"AU7": 0.45}, one_sided=0.08, in_conversation=True),
    Gesture(("AU4", "AU5"), 0.4, {"AU24": 0.5, "AU17": 0.2}),  # anger
    Gesture(("AU4", "AU10"), 0.5, {"AU7": 0.5, "AU16": 0.5, "laugh": 0.3}),
    Gesture(("AU4", "AU6", "AU7"), 0.5, {"AU9": 0.4, "AU10": 0.4, "AU20": 0.3}),  # pain
    Gesture(("AU4", "AU6", "AU43"), 0.25, {"AU9": 0.4}),  # eyes screwed shut
    Gesture(("AU9",), 1.8, {"AU4": 0.35, "AU7": 0.3, "AU10": 0.25, "lips": 0.2}),
    Gesture(("AU9", "AU17"), 0.3, {"AU4": 0.5, "AU15": 0.5}),  # disgust
    Gesture(("AU5",), 1.1),
    Gesture(("AU6",), 0.7, {"AU7": 0.4}, one_sided=0.2),
    Gesture(("AU7",), 1.4),
    Gesture(("AU43",), 0.9),
    Gesture(("AU43",), 0.7, {"AU6": 0.5, "AU12": 0.25}, one_sided=1),  # a wink
    Gesture(("AU10",), 1.4, {"AU16": 0.2}, one_sided=0.3),
    Gesture(("AU12",), 2.6, {"AU6": 0.35, "AU24": 0.06}, one_sided=0.2, in_conversation=True),
    Gesture(("AU12", "teeth"), 2.1, {"laugh": 0.25}, one_sided=0.05, in_conversation=True),
    Gesture(("AU12", "teeth", "AU6"), 3.4, {"AU7": 0.45, "laugh": 0.4, "AU9": 0.05}),
    Gesture(("AU14",), 1.6, {"AU24": 0.15, "AU17": 0.1}, one_sided=0.4),
    Gesture(("AU15",), 1.3, {"AU17": 0.5}),
    Gesture(("AU16",), 0.8, {"AU20": 0.2, "lips": 0.5}),
    Gesture(("AU17",), 1.1, {"AU24": 0.2}),
    Gesture(("AU18",), 1.6, {"lips": 0.2}),
    Gesture(("AU20",), 1, {"lips": 0.6, "AU16": 0.25}),
    Gesture(("AU24",), 1.1),
    Gesture(("lips",), 0.9),
    Gesture(("jaw",), 1.2),
    *(Gesture((action,), 0.2) for action in ("chew", "funnel", "suck", "puff", "skew")),
)
