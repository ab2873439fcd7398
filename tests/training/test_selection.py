import numpy as np

from aupt.training.selection import at_random, capped, dynamic_heuristic, static_heuristic


def phases(text):
    return np.array([".<=>#".find(letter) for letter in text], np.int8)


def marks(mask):
    return "".join(" ^"[chosen] for chosen in mask.tolist())


def test_salient_moments_are_middles_and_changes_but_not_the_start():
    labels = ".....<<<=====>>>.....???#########"
    wanted = "  ^   ^ ^ ^  ^^ ^ ^       ^ ^ ^  "
    assert marks(dynamic_heuristic(phases(labels), np.zeros(len(labels), int))) == wanted


def test_a_change_across_a_gap_is_no_moment():
    run = np.repeat([0, 3], 3)
    assert marks(dynamic_heuristic(phases("<<<==="), run)) == " ^  ^ "


def test_the_static_heuristic_takes_apex_frames_where_a_neighbour_moves():
    truth = {
        "AU1": phases("...<=======>..."),
        "AU4": phases("......<<==>>..."),
        "AU12": phases("<<<<<<<<<<<<<<<"),
    }
    assert marks(static_heuristic("AU1", truth, np.zeros(15, int))) == " ^  ^ ^^  ^  ^ "


def test_random_rows_are_known_and_hold_both_classes():
    truth = {"AU1": phases("?" * 50 + "." * 500 + "=")}
    chosen = at_random(truth, 10, np.random.default_rng(0))["AU1"]
    assert 10 <= chosen.sum() <= 11
    assert set(truth["AU1"][chosen]) == {0, 2}


def test_the_cap_keeps_what_is_rare():
    truth = {"AU1": phases("." * 200 + "<=>"), "AU2": phases("=" * 100 + "." * 103)}
    everything = dict.fromkeys(truth, np.ones(203, bool))
    kept = capped(everything, truth, 20, np.random.default_rng(0))
    assert kept.sum() == 20
    assert kept[-3:].all()
    assert capped(everything, truth, 999, np.random.default_rng(0)).all()
