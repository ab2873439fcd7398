import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from aupt.errors import InputError, UsageError
from aupt.model.storage import STARTER, check_replaceable, load_model, save_model


def rewritten(path, change):
    with safe_open(STARTER, "pt") as file:
        header = json.loads(file.metadata()["aupt"])
    change(header)
    save_file(load_file(STARTER), path, {"aupt": json.dumps(header)})
    return path


def stored(path):
    """A file's format and its fields with the tensors' bytes, read without aupt."""
    with safe_open(path, "pt") as file:

        def fill(node):
            return file.get_tensor(node["$tensor"]).numpy().tobytes() if "$tensor" in node else node

        header = json.loads(file.metadata()["aupt"], object_hook=fill)
    return header["format"], header["model"]


def test_a_model_is_saved_as_it_was_loaded(tmp_path):
    save_model(load_model(STARTER), tmp_path / "first.aupt")
    save_model(load_model(tmp_path / "first.aupt"), tmp_path / "again.aupt")
    assert (tmp_path / "again.aupt").read_bytes() == (tmp_path / "first.aupt").read_bytes()


def test_format_1_becomes_format_2_with_its_own_methods(tmp_path):
    old = Path(__file__).parents[1] / "data" / "model-v1.aupt"
    version, expected = stored(old)
    assert version == 1
    for detector in expected["detectors"]:
        del detector["gauge"]["intensity"]["means"], detector["gauge"]["intensity"]["deviations"]
        detector |= {"photo_shift": 0, "speech_cut": 0}
    expected["features"] |= {"probe": None, "visibility": True}
    expected |= {"probe": None, "partners": [], "combinations": []}
    save_model(load_model(old), tmp_path / "new.aupt")
    assert stored(tmp_path / "new.aupt") == (2, expected)


def test_a_newer_model_says_so(tmp_path):
    with pytest.raises(InputError, match="newer aupt"):
        load_model(rewritten(tmp_path / "next.aupt", lambda header: header.update(format=99)))


def test_damage_is_noticed(tmp_path):
    content = STARTER.read_bytes()
    damaged = {
        "empty": b"",
        "text": b"hello" * 100,
        "cut": content[:-100],
        "flipped": content[:-1] + bytes([content[-1] ^ 1]),
    }
    paths = [rewritten(tmp_path / "edited", lambda header: header["model"].update(fps=30))]
    for name, data in damaged.items():
        (tmp_path / name).write_bytes(data)
        paths.append(tmp_path / name)
    save_file(load_file(STARTER), tmp_path / "foreign")
    for path in [*paths, tmp_path / "foreign", tmp_path]:
        with pytest.raises(InputError, match="not an aupt model, or a damaged one"):
            load_model(path)
    with pytest.raises(InputError, match="no such file"):
        load_model(tmp_path / "missing")


def test_a_model_whose_parts_do_not_fit_is_refused(tmp_path):
    model = load_model(STARTER).select([12])
    (detector,) = model.detectors
    first, *others = detector.classifiers
    for wrong in (
        replace(first, features=first.features + 10**9),
        replace(first, low=first.low[1:]),
    ):
        broken = replace(detector, classifiers=(wrong, *others))
        save_model(replace(model, detectors=(broken,)), tmp_path / "broken.aupt")
        with pytest.raises(InputError, match="damaged"):
            load_model(tmp_path / "broken.aupt")


@pytest.mark.parametrize(
    "fault",
    [
        torch.OutOfMemoryError("CUDA out of memory"),
        RuntimeError("CUDA error: no kernel image is available for execution on the device"),
    ],
)
def test_a_fault_of_the_gpu_is_not_blamed_on_the_file(monkeypatch, fault):
    move = torch.Tensor.to

    def move_or_fail(tensor, *targets, **options):
        if "cuda" in targets:
            raise fault
        return move(tensor, *targets, **options)

    monkeypatch.setattr(torch.Tensor, "to", move_or_fail)
    with pytest.raises(RuntimeError, match=str(fault)):
        load_model(STARTER, "cuda")


def test_only_a_model_is_replaced_by_a_model(tmp_path):
    (tmp_path / "manifest.csv").write_text("video,subject,labels\n")
    with pytest.raises(UsageError, match="is not a model"):
        check_replaceable(tmp_path / "manifest.csv")
    check_replaceable(tmp_path / "new" / "model.aupt")
    assert [path.name for path in tmp_path.iterdir()] == ["manifest.csv"]


def test_choosing_aus():
    model = replace(load_model(STARTER).select("12, au45 25"), unchecked=("AU25",))
    assert model.select(None).aus == ("AU12", "AU45")
    assert model.select("ALL").aus == ("AU12", "AU25", "AU45")
    assert model.select([45, "AU025"]).aus == ("AU25", "AU45")
    with pytest.raises(UsageError, match="has no AU28; choose from AU12, AU25, AU45"):
        model.select("28")


def test_a_model_saves_itself_over_a_model_but_over_nothing_else(tmp_path):
    model, path = load_model(STARTER), tmp_path / "new" / "m.aupt"
    model.save(str(path))
    model.select(12).save(path)
    assert load_model(path).aus == ("AU12",)
    path.write_text("my notes")
    with pytest.raises(UsageError, match="is not a model"):
        model.save(path)
    assert path.read_text() == "my notes"
