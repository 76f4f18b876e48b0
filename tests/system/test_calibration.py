import pytest
import yaml

from tests.support.calibrating import calibration_errors
from tests.support.cameras import BARREL

pytestmark = pytest.mark.long


def test_a_displaced_camera_with_an_unknown_lens_is_found(tmp_path):
    distance, degrees, printed = calibration_errors(tmp_path, 0, False, "--views", "12")
    assert distance < 0.005 and degrees < 1.0, printed
    assert yaml.safe_load(printed)["intrinsics"]["fx"] == pytest.approx(BARREL["fx"], rel=0.01)
    assert "px (RMS)" in printed
