"""An exported table model takes raw values, and gives what the model gives."""

import ctypes
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from shop import QUICK, shop

import glassnet as gn

NAMES = {"area": 'a */ "b" ??/\n', "noise": "output", "garden": "constant_0"}


@pytest.fixture(scope="module", params=[0, 2, 3])
def case(request):
    (x, y), (test, _) = shop(400), shop(60, seed=1)
    x["town"] = x.town.replace({"Cork": 'Çork "x" \\'}).mask(x.area > 190)
    test.loc[:3, "town"] = ["Mars", None, "AYR", 'Çork "x" \\']
    test.loc[4, ["area", "dust", "sold"]] = [1e9, np.nan, pd.Timestamp("1950-03-04 10:00")]
    x, test = x.rename(columns=NAMES), test.rename(columns=NAMES)
    if classes := request.param:
        model = gn.TableClassifier(**QUICK).fit(x, pd.qcut(y, classes, labels=False))
        expected = model.predict_proba(test)[:, classes == 2 :]
    else:
        model = gn.TableRegressor(**QUICK).fit(x, y)
        expected = model.predict(test)[:, None]
    raw = {}
    for name, kind in model.columns_.items():
        column = (test[name] - pd.Timestamp(0)).dt.total_seconds() if kind == "date" else test[name]
        is_text = kind == "text"
        raw[name] = (
            np.array([str(v) if pd.notna(v) else "" for v in column], object)
            if is_text
            else column.to_numpy(float)
        )
    raw["constant_0"][:9] = test.constant_0[:9].astype(int).astype(str)
    return model, raw, expected


def test_onnx(case, tmp_path):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    model, raw, expected = case
    gn.export(model, path := tmp_path / "m.onnx")
    onnx.checker.check_model(path, full_check=True)
    (outputs,) = runtime.InferenceSession(path).run(None, raw)
    np.testing.assert_allclose(outputs, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_c(case, tmp_path):
    model, raw, expected = case
    gn.export(model, tmp_path / "m.c")
    flags = "-std=c99 -Wall -Wextra -Werror -pedantic -shared -fPIC m.c -lm -o m.so"
    subprocess.run(["cc", *flags.split()], cwd=tmp_path, check=True)
    predict = ctypes.CDLL(str(tmp_path / "m.so")).m_predict
    for row, wanted in enumerate(expected):
        numbers = np.array([c[row] for c in raw.values() if c.dtype != object])
        labels = [c[row].encode() or None for c in raw.values() if c.dtype == object]
        outputs = np.empty(len(wanted))
        predict(numbers.ctypes, (ctypes.c_char_p * len(labels))(*labels), outputs.ctypes)
        np.testing.assert_allclose(outputs, wanted, rtol=1e-5, atol=1e-5)


def test_onnx_needs_names(tmp_path):
    pytest.importorskip("onnx")
    model = gn.TableRegressor(**QUICK).fit(pd.DataFrame({"": [1, 2]}), [1, 2])
    with pytest.raises(ValueError, match="an ONNX input needs a name"):
        gn.export(model, tmp_path / "m.onnx")
