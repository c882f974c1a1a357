from PIL import Image

from kiosk.demo.items import list_sample_items

PRICE_LIST = """plu,name,unit,unit_price
4011,Bananas,kg,1.20
94011,Organic bananas,kg,1.90
4048,Limes,each,0.35
"""


def test_taps_include_navigation_and_count_keys(kiosk, tmp_path):
    """The same image of bananas is filed under three kinds."""
    image = Image.fromarray(list_sample_items()[0].load_image())
    for name in ("banana/1.jpg", "lime/loose-9-a.jpg", "mango/1.jpg"):
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True)
        image.save(path)
    (price_list_path := tmp_path / "prices.csv").write_text(PRICE_LIST)

    *sales, summary = kiosk.run_json(
        "bench", "taps", "--photos", tmp_path / "photos", "--prices", price_list_path
    )

    banana_taps, lime_taps = sorted((sale["taps"] for sale in sales), key=len)
    assert banana_taps in (["Bananas"], ["Organic bananas"])
    assert (lime_taps[0], set(lime_taps[1:-1]), lime_taps[-1]) == (
        "Something else",
        {"plus"},
        "Limes",
    )
    assert (summary["taps_per_sale"], summary["skipped_photos"]) == ((1 + len(lime_taps)) / 2, 1)
