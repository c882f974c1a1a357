from kiosk.training.data import cache
from kiosk.training.formats import load_annotated_images
from tests.support.labels import IMAGE, make_voc_xml, write_files


def test_cache_is_reused_only_for_same_version(tmp_path, monkeypatch):
    files = {"1.jpg": IMAGE, "1.xml": make_voc_xml()}
    images = load_annotated_images(write_files(tmp_path / "dataset", files))
    cache.load_cached_dataset(images, [], tmp_path)
    monkeypatch.setattr(cache, "build_dataset", lambda *_: cache.Dataset([], []))

    assert len(cache.load_cached_dataset(images, [], tmp_path).samples) == 1

    monkeypatch.setattr(cache, "CACHE_VERSION", cache.CACHE_VERSION + 1)
    assert cache.load_cached_dataset(images, [], tmp_path).samples == []
