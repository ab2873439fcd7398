"""The colours that all pictures give to the phases."""

from aupt.facs import Phase

COLOURS = {
    Phase.ONSET: "#f2b84b",
    Phase.APEX: "#d9603b",
    Phase.OFFSET: "#6aaed6",
    Phase.ACTIVE: "#b08fc7",
    Phase.UNKNOWN: "#e2e2e2",
}
INK = "#222222"
