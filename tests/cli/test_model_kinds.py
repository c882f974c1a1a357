def test_model_kinds_lists_parents_and_evidence(kiosk):
    rows = {row["kind"]: row for row in kiosk.run_json("model", "kinds")}

    assert len(rows) >= 120
    assert (rows["mandarin"]["parent"], rows["orange"]["parent"]) == ("orange", None)
    assert rows["apple"]["certain"] and rows["apple"]["training_photos"] > 1000
    assert (rows["swede"]["certain"], rows["swede"]["training_photos"]) == (False, 0)
    assert not {"hand", "not-produce"} & rows.keys()
