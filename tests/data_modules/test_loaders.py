import pickle

import pytest
import torch
import torch.nn.functional as F
from lightning import LightningModule, Trainer
from torch.utils.data import default_collate

from aupt.data import Disfa, Sal, Unbc
from aupt.data.augmentation import Augmentation
from aupt.errors import UsageError
from aupt.face import Track, TrackingSettings
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.cache_folder import cache_folder, entries
from tests.data_modules.trees import SMILE, TREES, blank


class Linear(LightningModule):
    def __init__(self, aus):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(100, aus), {"train": [], "val": [], "test": []}

    def step(self, batch, part):
        self.seen[part] += zip(batch.clip.tolist(), batch.frame.tolist(), strict=True)
        logits = self.layer(F.avg_pool2d(batch.faces / 255, 20).mean(1).flatten(1))
        return F.binary_cross_entropy_with_logits(logits[batch.known], batch.active[batch.known])

    def training_step(self, batch):
        return self.step(batch, "train")

    def validation_step(self, batch):
        self.step(batch, "val")

    def test_step(self, batch):
        self.step(batch, "test")

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.mark.filterwarnings("ignore")
def test_a_trainer_sees_each_frame_once_and_each_subject_on_one_side(tmp_path):
    data = Disfa(TREES["disfa"](tmp_path), test_fold=2, window=3, num_workers=1)
    model = Linear(len(data.targets))
    before = model.layer.weight.clone()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False}
    trainer = Trainer(accelerator="cpu", max_epochs=1, num_sanity_val_steps=0, **quiet)
    trainer.fit(model, data)
    trainer.test(model, data, verbose=False)

    everything = [(clip, frame) for clip in range(4) for frame in range(len(SMILE))]
    assert sorted(pair for pairs in model.seen.values() for pair in pairs) == everything
    subjects = {part: {data.clips[c].subject for c, _ in seen} for part, seen in model.seen.items()}
    assert subjects == data.subjects
    assert (subjects["test"], len(subjects["val"]), len(subjects["train"])) == ({"SN006"}, 1, 2)
    changed = (model.layer.weight != before).any(1).tolist()
    assert changed == [au in ("AU4", "AU12") for au in data.targets]


def test_batches_hold_the_tracked_faces_and_their_labels(tmp_path):
    data = Disfa(TREES["disfa"](tmp_path), aus=[12, 1], test_fold=2, window=4)
    (batch,) = data.test_dataloader()
    stretches = FaceCache(TrackingSettings()).track(data.clips[batch.clip[0]].video)
    faces = Track.concatenate([track for (track,) in stretches]).faces
    for frame, window in {0: [0, 0, 1, 2], 9: [8, 9, 10, 11], 23: [22, 23, 23, 23]}.items():
        assert torch.equal(batch.faces[frame], faces[window])
    assert batch.active[:, 0].tolist() == [phase in "=>" for phase in SMILE]
    assert batch.level[:, 0].tolist() == [{"=": 2, ">": 1}.get(phase, -1) for phase in SMILE]
    assert batch.phase[:, 0].tolist() == [-(phase in "=>") for phase in SMILE]
    assert batch.known.tolist() == [[True, False]] * len(SMILE)

    # Windows and macOS send the data set to each worker.
    copy = pickle.loads(pickle.dumps(data.test_dataloader().dataset))
    assert all(map(torch.equal, default_collate([copy[i] for i in range(len(copy))]), batch))


def test_phases_and_dealt_folds(tmp_path):
    manifest = TREES["sal"](tmp_path)
    (batch,) = Sal(manifest, aus=[12], folds="loso", exclude=["P3"]).test_dataloader()
    assert batch.phase[:, 0].tolist() == [".<=>".index(phase) for phase in SMILE]
    with pytest.raises(UsageError, match="no fold 3; choose from 1, 2"):
        Sal(manifest, folds=2, test_fold=3).setup()


def test_only_training_windows_are_augmented(tmp_path):
    plain, altered = (Disfa(TREES["disfa"](tmp_path / f"{a}"), augment=a) for a in (False, True))
    for loader in ("train_dataloader", "val_dataloader", "test_dataloader"):
        sets = [pickle.dumps(getattr(data, loader)().dataset) for data in (plain, altered)]
        before, after = (pickle.loads(dataset)[9] for dataset in sets)
        assert torch.equal(before.faces, after.faces) == (loader != "train_dataloader")
        assert (after.faces.shape, after.faces.dtype) == (before.faces.shape, torch.uint8)
        assert all(map(torch.equal, before[1:], after[1:]))


@pytest.mark.parametrize(("target", "mirrors"), [("AU12", True), ("AU12L+25", False)])
def test_a_window_is_altered_as_a_whole_and_keeps_a_targets_side(target, mirrors):
    torch.manual_seed(0)
    window = torch.full((3, 200, 200), 80, dtype=torch.uint8)
    window[:, 80:120, 20:60] = 200
    augmentation = Augmentation(["AU1", target])
    altered = torch.stack([augmentation(window) for _ in range(12)])
    assert (altered == altered[:, :1]).all()
    assert altered.min() > 40
    assert (altered[:, 0, 100, 160] > altered[:, 0, 100, 40]).any() == mirrors


def test_one_module_does_not_evict_the_faces_of_another(tmp_path, monkeypatch):
    monkeypatch.setenv("AUPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("AUPT_CACHE_GB", "0")
    Disfa(TREES["disfa"](tmp_path / "a", blank)).setup()
    first = entries(cache_folder())
    Unbc(TREES["unbc"](tmp_path / "b", blank), folds="loso").setup()
    assert [entry.path.exists() for entry in first] == [True] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"aus": "12"}, "must be a list"),
        ({"exclude": "12"}, "must be a list"),
        ({"aus": ["smile"]}, "not an Action Unit"),
        ({"folds": 2.5}, "folds cannot be 2.5"),
        ({"folds": 0}, "folds cannot be 0"),
        ({"window": 0}, "window cannot be 0"),
        ({"levels": 4}, "3 or 5"),
    ],
)
def test_a_wrong_argument_is_refused_at_once(tmp_path, arguments, message):
    with pytest.raises(UsageError, match=message):
        Disfa(tmp_path, **arguments)
