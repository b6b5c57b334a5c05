"""Whatever a release offered is still there. `released.json` was recorded by `surface.py` at the last release."""

import json
import runpy
from pathlib import Path

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "released.json").read_text(encoding="utf-8"))
SURFACE = runpy.run_path(str(HERE / "surface.py"))
# Each has its upgrade step in the changelog.
NEW_DEFAULTS = {("bayes_prml.export", "level"): "None", ("bayes_prml.RVR", "variance"): "'auto'"}


def test_every_argument_keeps_its_name_place_and_default():
    now = SURFACE["callables"]()
    for name, then in RELEASED["callables"].items():
        then = [[each, kind, NEW_DEFAULTS.get((name, each), default)] for each, kind, default in then]
        required = {argument for argument, _, default in then if default is None}  # These may gain a default.
        now[name] = [
            [argument, kind, None if argument in required else default]
            for argument, kind, default in now[name]
        ]
        assert [argument for argument in now[name] if argument in then] == then, name
        added = [argument for argument in now[name] if argument not in then]
        assert all(kind == "KEYWORD_ONLY" and default is not None for _, kind, default in added), name


def test_every_fitted_attribute_keeps_its_name_and_dimensions():
    now = SURFACE["fitted_attributes"]()
    for name, then in RELEASED["attributes"].items():
        assert then.items() <= now[name].items(), name


def test_every_flag_keeps_its_default_and_choices():
    now, in_the_changelog = SURFACE["flags"](), {"fit --jobs": "None"}
    for flag, then in RELEASED["flags"].items():
        assert now[flag]["default"] == in_the_changelog.get(flag, then["default"]), flag
        assert {*then["choices"]} <= {*now[flag]["choices"]}, flag
