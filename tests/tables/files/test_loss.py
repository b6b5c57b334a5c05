import pytest

from bayes_prml.errors import InputError
from bayes_prml.tables.files.loss import read_loss


@pytest.fixture
def loss_of(tmp_path):
    def read(content, classes):
        (tmp_path / "loss.csv").write_text(content)
        return read_loss(tmp_path / "loss.csv", classes).tolist()

    return read


@pytest.mark.parametrize(
    ("content", "classes"),
    [
        (",cancer,normal\ncancer,0,1000\nnormal,1.5,0\n", ["cancer", "normal"]),
        ("true;Normal;Cancer\ncancer;1000;0\nnormal;0;1,5\n", ["cancer", "normal"]),
        (",1,-1\n1,0,1.5\n-1,1000,0\n", [-1, 1]),
        (",0,1\n0,0,1000\n1,1.5,0\n", [0.0, 1.0]),
        (",FALSE,TRUE\nFALSE,0,1000\nTRUE,1.5,0\n", [False, True]),
        (",none,total\nnone,0,1000\ntotal,1.5,0\n", ["none", "total"]),
    ],
)
def test_rows_are_true_classes_and_columns_decisions(loss_of, content, classes):
    assert loss_of(content, classes) == [[0, 1000], [1.5, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",a,c\na,0,1\nb,1,0\n", "column for the unknown class 'c'. The model's classes are 'a', 'b'"),
        (",a,b\na,0,1\n", "no row for the class 'b'"),
        (",a,b\na,0,1\nb,1,0\nb,2,0\n", "more than one row for the class 'b'"),
        ("a,b\n0,1\n1,0\n", "no column for the class 'a'.*first column the true ones"),
        (",a,b\na,0,\nb,1,0\n", "column 'b', row 2: '' is not a cost"),
        (",a,b\na,0,high\nb,1,0\n", "column 'b', row 2: 'high'"),
    ],
)
def test_refusals(loss_of, content, message):
    with pytest.raises(InputError, match=message):
        loss_of(content, ["a", "b"])
