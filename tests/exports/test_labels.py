"""What is stored of a table's labels, and that the exported C finds a label as Python does."""

import ctypes
import hashlib
import pickle
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from bayes_prml import RVC, RVR, AutoRVR, SparseBayesRegressor, cross_check, export, load, save
from bayes_prml.tables.model import TableModel
from bayes_prml.tables.parsing.categories import UNSEEN

pytestmark = pytest.mark.filterwarnings("ignore:.*(has not seen|merged)")

PEOPLE = {
    "contact": [f"user{k}@example.org" for k in range(20)],
    "line": [f"+44 20 7946 {k:04}" for k in range(20)],
    "phone": [f"0794600{k:04}" for k in range(20)],
    "host": [f"10.22.133.{k + 100}" for k in range(20)],
    "site": [f"https://example.org/{k}" for k in range(20)],
    "home": [f"{k} Elm Street" for k in range(20)],
    "who": [f"Zoë {letter}olm" for letter in "BCDFGHJKLMNPRSTVWXYZ"],
    "user_name": [f"otter{k}x" for k in range(20)],
}
SENTENCES = [f"the parcel for flat {k} was left next door" for k in range(12)]


def everything_written(model, folder):
    save(model, folder / "m.npz")
    said = [export(model, folder / name) for name in ("m.c", "m.onnx")]
    with np.load(folder / "m.npz") as file:
        stored = " ".join(str(file[name].tolist()) for name in file)
    files = ((folder / name).read_bytes().decode(errors="replace") for name in ("m.c", "m.onnx"))
    return " ".join([stored, *files, pickle.dumps(model).decode(errors="replace")]), " ".join(said[0])


@pytest.mark.parametrize("name", PEOPLE)
def test_addresses_are_stored_as_hashes_and_keep_their_effects(tmp_path, name):
    rng, person = np.random.default_rng(0), np.arange(80) % 20
    X, truth = pd.DataFrame({name: np.array(PEOPLE[name])[person]}), rng.normal(0, 10, 20)[person]
    model = AutoRVR(interactions=False).fit(X, truth + rng.normal(0, 0.1, 80))
    written, said = everything_written(model, tmp_path)
    assert [label for label in PEOPLE[name] if label[-7:] in written] == []
    assert said == f"Of '{name}' it holds 20 labels as salted hashes."
    np.testing.assert_allclose(load(tmp_path / "m.npz").predict(X.map(str.upper)), truth, atol=0.3)


@pytest.fixture
def remarks():
    notes = [*SENTENCES, "Quux", *["no remarks"] * 27, *[None] * 20]
    X = pd.DataFrame({"notes": notes, "x": (x := np.random.default_rng(0).normal(size=60))})
    return X, x + np.random.default_rng(1).normal(0, 0.3, 60) + 3 * X["notes"].isna()


@pytest.mark.parametrize("make", [AutoRVR, lambda: TableModel(RVR())])
def test_a_label_seen_once_is_never_stored_and_is_new_afterwards(tmp_path, remarks, make):
    model = make().fit(*remarks)
    written, said = everything_written(model, tmp_path)
    assert ("parcel" in written, "Quux" in written, model.encoder_.columns_[0].salt) == (False, False, "")
    assert said == "Of 'notes' it holds 1 label ('no remarks')."
    once, never = model.predict(pd.DataFrame({"notes": ["Quux", "Other"], "x": 0.0}))
    assert once == never


@pytest.mark.slow
def test_a_model_that_has_forgotten_labels_can_still_be_checked(remarks):
    weights = np.arange(60) % 7 > 0
    with pytest.warns(UserWarning, match="of weight 0"):
        model = TableModel(SparseBayesRegressor(sparsity=0.0)).fit(*remarks, sample_weight=weights)
    assert cross_check(model, *remarks, sample_weight=weights, random_state=0).passed


def test_the_manuals_recipe_finds_a_hashed_label(in_onnx):
    X = pd.DataFrame({"contact": PEOPLE["contact"] * 2})
    (column,) = in_onnx(TableModel(SparseBayesRegressor()).fit(X, np.arange(40.0))).facts["columns"]
    hashes = [
        hashlib.sha256(f"{column['salt']}~{label}".encode()).hexdigest()
        for label in sorted(PEOPLE["contact"])
    ]
    assert column["categories"] == [f"#{each[:16]}" for each in hashes]


LABELS = [
    *(
        "Oslo ",
        "New  York",
        "rome",
        "Rome",
        "Rome",
        "München",
        "ΟΔΟΣ",
        "Straße",
        "서울",
        "a",
        "A",
        "Na",
        "None",
    ),
    *("007", "-1.50", "0", "TRUE", "zoë@example.org", "A@example.org", "a sentence " * 9, "1.1", "1.10"),
]
CHANGES = [
    str.upper,
    str.lower,
    str.title,
    *(
        f"{before}{{}}{after}".format
        for before, after in ("  ", "\t\u00a0", "\ufeff.", "+0", "0.", "- ", "x ")
    ),
    lambda text: text.replace(" ", "\u3000 "),
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: text.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
]


def test_c_finds_every_spelling_that_python_does(in_c):
    X = pd.DataFrame({"plain": LABELS * 2, "exact": pd.Categorical(LABELS * 2)})
    model = TableModel(SparseBayesRegressor()).fit(X, np.arange(len(X), dtype=float))
    category = in_c(model).library.model_category
    category.restype = ctypes.c_double
    starts = st.sampled_from(
        [*LABELS, "", "NA", "none", "#N/A", "1", "7", ".0", "-0", "false", "Paris", "y" * 3000]
    )

    @settings(max_examples=60)
    @given(
        st.lists(st.tuples(starts, st.lists(st.sampled_from(CHANGES), max_size=3)), min_size=20, max_size=20)
    )
    def agree(draws):
        texts = []
        for text, changes in draws:
            for change in changes:
                text = change(text)
            texts.append(text)
        parsed = model.parse(pd.DataFrame({"plain": texts, "exact": texts})).frame
        for place, column in enumerate(model.encoder_.columns_):
            positions = {UNSEEN: -1} | {label: k for k, label in enumerate(column.categories)}
            expected = [positions.get(label, -9) for label in parsed[column.name]]
            found = np.nan_to_num([category(place, text.encode()) for text in texts], nan=-9)
            assert [*zip(texts, found, strict=True)] == [*zip(texts, expected, strict=True)]

    agree()
    assert [category(0, text) >= 0 for text in (b"Oslo ", b"New  York", b"rome", b"Paris")] == [True] * 3 + [
        False
    ]


@pytest.mark.parametrize(
    ("classes", "nothing"),
    [(["a", "b"], ""), ([0, 1], -1), ([-1, 1], -2), ([False, True], -1), (["a", "b", "c"], "")],
)
def test_a_row_without_an_answer_has_no_class(in_c, in_onnx, classes, nothing):
    X = np.linspace(-1, 1, 30)[:, None]
    model = RVC().fit(X, np.repeat(classes, 30 // len(classes)))
    rows = [[1.0], [np.nan], [np.inf]]
    assert in_onnx(model).run(rows)["label"].tolist() == [classes[-1], nothing, nothing]
    assert in_c(model).run(rows)[1] == [len(classes) - 1, -1, -1]


@pytest.mark.parametrize(
    "steps", [["passthrough"], [None, StandardScaler()], [StandardScaler(), "passthrough"]]
)
def test_a_pipeline_may_have_steps_that_do_nothing(agree, steps):
    X = np.random.default_rng(0).normal(size=(40, 2))
    named = [(f"step{k}", step) for k, step in enumerate([*steps, RVC()])]
    agree(Pipeline(named).fit(X, X.sum(axis=1) > 0), X)
