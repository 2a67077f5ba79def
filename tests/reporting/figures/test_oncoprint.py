from oncobench.cohort import EFFECTS, Mutations
from oncobench.reporting.figures.oncoprint import (
    UNASSAYED,
    WILD_TYPE,
    compute_most_severe_effects,
    plot_oncoprint,
)


def test_oncoprint_shows_most_severe_effect_and_unassayed_genes():
    calls = ["a", "a", "b"], ["VHL"] * 3, ["missense", "nonsense", "missense"]
    block = Mutations.from_calls(*calls, sequenced="abcd", panel=["VHL"])
    effects = compute_most_severe_effects(block, ["VHL", "TTN"])
    nonsense, missense = EFFECTS.index("nonsense"), EFFECTS.index("missense")
    assert effects.tolist() == [[nonsense, missense, WILD_TYPE, WILD_TYPE], [UNASSAYED] * 4]
    figure = plot_oncoprint({"all": effects}, ["VHL", "TTN"])
    assert figure.axes[0].texts[0].get_text() == "50%"
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert legend == ["Nonsense", "Missense", "No mutation", "Not assayed"]
