import pytest
from helpers import ROOT, write

from pixelproof.core.errors import UserError
from pixelproof.core.files import read_yaml
from pixelproof.core.params import load_params
from pixelproof.core.settings import Params


def test_params_yaml_shows_every_setting_at_its_default():
    shipped = read_yaml(ROOT / "params.yaml")
    assert {
        f"{k}.{inner}" if inner else k for k, v in shipped.items() for inner in (v if isinstance(v, dict) else [0])
    } == {*Params().flat()}
    assert load_params(ROOT / "params.yaml").replace({"tune.space": {}}) == Params()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("droput: 0.1", "droput is not a setting. Did you mean dropout?"),
        ("epochs: 3", "Did you mean train.epochs?"),
        ("train: {epoch: 3}", "train.epoch is not a setting. Did you mean epochs?"),
        ("augment: {rotate: 400}", "augment.rotate is 400, but it is an angle from 0 to 180 degrees."),
        ("preprocess: {resize: strech}", "Did you mean stretch?"),
        ("lr: 0,001", "lr is 0,001, but it is a number above 0"),
        ("lr: .nan", "lr is nan"),
        ("lr: true", "lr is True"),
        ("lr:", "lr is empty"),
        ("train: 3", "train is 3"),
        ("filters: [32, 0]", "filters is 0"),
        ("fetch: {group_pattern: '('}", "a regular expression"),
        ("model: {kind: pretrained}\nfilters: 32", "a pretrained model does not use it"),
        ("model: {head: [dens 3]}", "model.head is dens 3"),
        ("tune: {space: {lrr: {low: 1, high: 2}}}", "Did you mean lr?"),
        ("tune: {space: {dropout: {low: 0, high: 2}}}", "dropout is 2"),
        ("tune: {space: {lr: {low: 2, high: 1}}}", "a low below a high"),
        ("augment: {originals: false}", "nothing to train on"),
        ("lr: [", "not valid YAML"),
        ("", "the file is empty"),
    ],
)
def test_a_bad_setting_is_explained(tmp_path, text, message):
    with pytest.raises(UserError) as error:
        load_params(write(tmp_path / "params.yaml", text))
    assert message in str(error.value)


def test_values_are_read_as_people_type_them(tmp_path):
    text = "\ufefflr: 1e-05\r\ndropout: '0.1'\r\nfilters: 48\r\nmodel: {kind: CNN}\r\n"
    text += "augment: {mirror: no, zoom: Auto}\r\npreprocess: {positive: 5}"
    params = load_params(write(tmp_path / "params.yaml", text))
    assert (params.lr, params.dropout, params.filters, params.model.kind) == (1e-5, 0.1, [48], "cnn")
    assert (params.augment.mirror, params.augment.zoom, params.preprocess.positive) == (False, "auto", "5")
